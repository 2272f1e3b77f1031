// Arrays of float32 in NCHW order. A shape is {batch, channels, height, width}.
#pragma once

#include <array>
#include <span>
#include <vector>

namespace dusknet {

struct Tensor {
  std::array<int, 4> shape = {};
  std::vector<float> values;
};

/// The caller's own values, which are only read, and only during the call that takes them.
struct TensorView {
  TensorView(const std::array<int, 4>& sides, std::span<const float> data) : shape(sides), values(data) {}
  TensorView(const Tensor& tensor) : shape(tensor.shape), values(tensor.values) {}

  std::array<int, 4> shape;
  std::span<const float> values;
};

}  // namespace dusknet
