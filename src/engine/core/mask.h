// Resizing a mask, whose classes cannot be blended.
#pragma once

#include "dusknet/results.h"
#include "engine/core/tensor.h"

namespace dusknet {

// Each pixel takes the class that lies under its centre.
inline Mask resized(const Mask& mask, Size size) {
  if (size == Size{mask.width, mask.height}) return mask;
  Mask result{.width = size.width, .height = size.height};
  result.classes.reserve(static_cast<size_t>(size.width) * size.height);
  const auto nearest = [](size_t cell, size_t cells, size_t source) { return (2 * cell + 1) * source / (2 * cells); };
  std::vector<size_t> columns(size.width);
  for (int x = 0; x < size.width; ++x) columns[x] = nearest(x, size.width, mask.width);
  for (int y = 0; y < size.height; ++y) {
    const std::uint8_t* row = &mask.classes[nearest(y, size.height, mask.height) * mask.width];
    for (const size_t column : columns) result.classes.push_back(row[column]);
  }
  return result;
}

}  // namespace dusknet
