// Parameters from a safetensors file with PyTorch's names, which the cfg's `pytorch_names` keys map to layers.
#pragma once

#include "engine/network/weights_file.h"

namespace dusknet {

// As load_some_weights(), from a file of either kind. In a state dict, every layer that has names must be there.
LoadedWeights load_starting_weights(Parameters& parameters, const std::string& path, const Blueprint& trained_with,
                                    const Warn& warn);

}  // namespace dusknet
