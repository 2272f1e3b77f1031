// Between the public Tensor and a Shape.
#pragma once

#include "dusknet/tensor.h"
#include "engine/core/error.h"
#include "engine/core/tensor.h"

namespace dusknet {

inline void require_count(const char* what, size_t given, size_t needed) {
  if (given != needed) fail(ErrorKind::argument, {}, "{}: {} are given, but it needs {}", what, given, needed);
}

inline Shape shape_of(const std::array<int, 4>& sides) { return checked_shape(sides[0], sides[1], sides[2], sides[3]); }

inline Shape shape_of(const TensorView& tensor) {
  const Shape shape = shape_of(tensor.shape);
  require_count("the tensor's values", tensor.values.size(), shape.count());
  return shape;
}

inline std::array<int, 4> sides_of(Shape shape) { return {shape.n, shape.c, shape.h, shape.w}; }

inline Tensor zeros(Shape shape) { return {.shape = sides_of(shape), .values = std::vector<float>(shape.count())}; }

}  // namespace dusknet
