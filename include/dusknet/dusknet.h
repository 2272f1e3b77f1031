// The whole of dusknet's C++ interface. Failures are thrown as dusknet::Error; the library never prints or exits.
#pragma once

#include "dusknet/counter.h"
#include "dusknet/error.h"
#include "dusknet/image.h"
#include "dusknet/layer.h"
#include "dusknet/model.h"
#include "dusknet/network.h"
#include "dusknet/pooling.h"
#include "dusknet/spec.h"
#include "dusknet/tracker.h"
#include "dusknet/train.h"

namespace dusknet {

/// As in "0.1.0".
DUSKNET_API const char* version() noexcept;

}  // namespace dusknet
