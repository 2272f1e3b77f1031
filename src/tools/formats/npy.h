// NumPy's .npy files, as float32 in NCHW order.
#pragma once

#include <string>
#include <vector>

#include "engine/core/tensor.h"

namespace dusknet {

struct Array {
  Shape shape;
  std::vector<float> values;
};

// Takes (N, C, H, W), (C, H, W) or (N, C).
Array read_npy(const std::string& path);
// NumPy ends the header's dictionary with a comma, so this ending marks the files that write_npy() made.
constexpr std::string_view kNpySignature = ")  }";
void write_npy(const std::string& path, const Array& array);

}  // namespace dusknet
