#include "engine/core/tensor.h"

#include <limits>

#include "engine/core/error.h"

namespace dusknet {

Shape checked_shape(std::int64_t n, std::int64_t c, std::int64_t h, std::int64_t w) {
  if (n < 1 || c < 1 || h < 1 || w < 1) fail(ErrorKind::argument, {}, "a batch of {} at {}x{}x{} is empty", n, w, h, c);
  const double count =
      static_cast<double>(n) * static_cast<double>(c) * static_cast<double>(h) * static_cast<double>(w);
  if (count > std::numeric_limits<int>::max()) {
    fail(ErrorKind::argument, {}, "a batch of {} at {}x{}x{} is past the limit of 2^31 values in a tensor", n, w, h, c);
  }
  return {static_cast<int>(n), static_cast<int>(c), static_cast<int>(h), static_cast<int>(w)};
}

std::string to_string(Shape shape) { return formatted("{}x{}x{}", shape.w, shape.h, shape.c); }

}  // namespace dusknet
