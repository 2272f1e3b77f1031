// Finds the convolutions that int16 would harm, from the weights alone.
#pragma once

#include "engine/network/parameters.h"

namespace dusknet {

// Has those layers stay in float32 from now on. Call it once the weights are loaded.
void keep_uneven_layers_exact(Parameters& parameters, bool for_training = false);

}  // namespace dusknet
