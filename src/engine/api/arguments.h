// From the public structs to the engine's, with their checks.
#pragma once

#include <algorithm>

#include "dusknet/options.h"
#include "dusknet/tensor.h"
#include "engine/network/engine.h"
#include "engine/network/runner.h"
#include "engine/network/train_config.h"

namespace dusknet {

inline void require_count(const char* what, size_t given, size_t needed) {
  if (given != needed) fail(ErrorKind::argument, {}, "{}: {} are given, but it needs {}", what, given, needed);
}

inline Shape shape_of(const TensorView& tensor) {
  const Shape shape = checked_shape(tensor.shape[0], tensor.shape[1], tensor.shape[2], tensor.shape[3]);
  require_count("the tensor's values", tensor.values.size(), shape.count());
  return shape;
}

inline std::array<int, 4> sides_of(Shape shape) { return {shape.n, shape.c, shape.h, shape.w}; }

inline std::array<int, 4> sides_of(const ParameterTensor& tensor) {
  std::array sides{1, 1, 1, 1};
  std::ranges::copy(tensor.sides(), sides.begin());
  return sides;
}

inline Tensor read_tensor(Runner& runner, int layer) {
  Tensor tensor{sides_of(runner.shape(layer)), {}};
  runner.read_output(layer, tensor.values);
  return tensor;
}

}  // namespace dusknet
