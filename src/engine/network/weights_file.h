// Parameters to and from Darknet's .weights files. A file holds no shapes, so its length is the only check on it.
#pragma once

#include "engine/core/file.h"
#include "engine/network/parameters.h"

namespace dusknet {

struct LoadedWeights {
  std::uint64_t images_seen = 0;
  std::vector<int> fresh_layers;  // those with parameters that the file did not give
};

// For prediction: the file must fit the cfg exactly.
// Here and below, `lenient` is as in Options.
void load_weights(Parameters& parameters, InputFile& file, const Warn& warn, bool lenient = false);

// For training: the layers that the file is known to hold are loaded, and the others are left as they are.
// `trained_with` is the cfg that the file was made for, which may be the parameters' own.
LoadedWeights load_some_weights(Parameters& parameters, InputFile& file, const Blueprint& trained_with,
                                const Warn& warn, bool lenient = false);

// Writes the first `layers` layers, from `block` if one is given in place of the parameters' own values.
void save_weights(const Parameters& parameters, const std::string& path, std::uint64_t images_seen, int layers,
                  const float* block = nullptr);

// Parameters from a safetensors file with PyTorch's names, which the cfg's `pytorch_names` keys map to layers.

// As load_some_weights(), from a file of either kind. In a state dict, every layer that has names must be there.
LoadedWeights load_starting_weights(Parameters& parameters, const std::string& path, const Blueprint& trained_with,
                                    const Warn& warn, bool lenient = false);

}  // namespace dusknet
