// safetensors files of float32: an 8-byte length, a JSON table of tensors and text metadata, then the values.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace dusknet {

using Metadata = std::map<std::string, std::string>;

struct TensorSource {
  std::string name;
  std::vector<std::size_t> shape;
  std::function<std::vector<float>()> values;  // called in turn, so that only one tensor is held at a time
};

void write_safetensors(const std::string& path, const Metadata& metadata, const std::vector<TensorSource>& tensors);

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
