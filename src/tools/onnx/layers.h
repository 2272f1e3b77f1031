#pragma once

#include "engine/layers/options.h"
#include "tools/onnx/operators.h"

namespace dusknet {

// What a layer computes at inference, in ONNX's operators.
OnnxValue translate_layer(const LayerOptions& options, const OnnxLayer& layer);

}  // namespace dusknet
