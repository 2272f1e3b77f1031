#pragma once

#include <algorithm>

#include "engine/core/tensor.h"

namespace dusknet {

// The cells in which a tensor that [shortcut] adds meets the output, and the step through each.
struct ShortcutOverlap {
  Shape cells;
  int added_step, output_step;

  ShortcutOverlap(Shape output, Shape added)
      : added_step(std::max(1, added.w / output.w)), output_step(std::max(1, output.w / added.w)) {
    const auto common = [&](int a, int b) { return std::min(divide_up(a, output_step), divide_up(b, added_step)); };
    cells = {output.n, std::min(output.c, added.c), common(output.h, added.h), common(output.w, added.w)};
  }
};

}  // namespace dusknet
