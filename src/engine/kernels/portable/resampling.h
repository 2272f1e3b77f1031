// Bilinear and bicubic resizing. An entry of an axis's index has a weight, and a cell's is the product of two.
#pragma once

#include "engine/core/tensor.h"
#include "engine/core/window.h"

namespace dusknet {

struct Resample {
  WindowIndex index;
  const float *y_weights, *x_weights;  // per entry
  View x, y;

  size_t count() const { return y.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Cell at = y.cell(i);
    float sum = 0;
    for (int a = at.y * index.y.taps; a < (at.y + 1) * index.y.taps; ++a) {
      for (int b = at.x * index.x.taps; b < (at.x + 1) * index.x.taps; ++b)
        sum += y_weights[a] * x_weights[b] * x.row(at.n, index.y.sources[a], index.x.sources[b])[at.c];
    }
    y[at] = sum;
  }
};

// Adds to forward.x the gradient that forward.y holds.
struct ResampleBackward {
  Resample forward;

  size_t count() const { return forward.x.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const AxisIndex &rows = forward.index.y, &columns = forward.index.x;
    const Cell at = forward.x.cell(i);
    for (int a = rows.first_reader[at.y]; a < rows.first_reader[at.y + 1]; ++a) {
      for (int b = columns.first_reader[at.x]; b < columns.first_reader[at.x + 1]; ++b) {
        const int down = rows.readers[a], across = columns.readers[b];
        forward.x[at] += forward.y_weights[down] * forward.x_weights[across] *
                         forward.y.row(at.n, down / rows.taps, across / columns.taps)[at.c];
      }
    }
  }
};

}  // namespace dusknet
