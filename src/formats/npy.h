// NumPy's .npy files, as float32 in NCHW order.
#pragma once

#include <string>
#include <vector>

#include "core/tensor.h"

namespace dusknet {

struct Array {
  Shape shape;
  std::vector<float> values;
};

// Takes (N, C, H, W), (C, H, W) or (N, C).
Array read_npy(const std::string& path);
void write_npy(const std::string& path, const Array& array);

}  // namespace dusknet
