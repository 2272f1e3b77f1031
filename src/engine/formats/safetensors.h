// safetensors files of float32: an 8-byte length, a JSON table of tensors and text metadata, then the values.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace dusknet {

using Metadata = std::map<std::string, std::string>;

struct StoredTensor {
  std::vector<std::size_t> shape;
  std::vector<float> values;
};

struct Safetensors {
  Metadata metadata;
  std::map<std::string, StoredTensor> tensors;
};

bool looks_like_safetensors(const std::string& path);
// Tensors of int64, such as PyTorch's counters, are passed over.
Safetensors read_safetensors(const std::string& path);

}  // namespace dusknet
