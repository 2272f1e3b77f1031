// Writes safetensors files of float32, which the engine reads.
#pragma once

#include <functional>

#include "engine/formats/safetensors.h"

namespace dusknet {

struct TensorSource {
  std::string name;
  std::vector<std::size_t> shape;
  std::function<std::vector<float>()> values;  // called in turn, so that only one tensor is held at a time
};

void write_safetensors(const std::string& path, const Metadata& metadata, const std::vector<TensorSource>& tensors);

}  // namespace dusknet
