// Pooling and padding over three axes (c, y, x), for any number type and layout.
#pragma once

#include <cmath>

#include "engine/core/tensor.h"
#include "engine/core/window.h"

namespace dusknet {

// Visits the real cells under an output's window, in row-major order.
template <class Visit>
DUSK_PORTABLE void for_sources(const WindowIndex& index, Cell output, const Visit& visit) {
  for (int a = 0; a < index.c.taps; ++a) {
    for (int b = 0; b < index.y.taps; ++b) {
      for (int d = 0; d < index.x.taps; ++d) {
        const Cell at{output.n, index.c.source(output.c, a), index.y.source(output.y, b), index.x.source(output.x, d)};
        if (at.c >= 0 && at.y >= 0 && at.x >= 0) visit(at);
      }
    }
  }
}

// Visits the outputs that read an input cell.
template <class Visit>
DUSK_PORTABLE void for_readers(const WindowIndex& index, Cell input, const Visit& visit) {
  const AxisIndex &c = index.c, &y = index.y, &x = index.x;
  for (int a = c.first_reader[input.c]; a < c.first_reader[input.c + 1]; ++a) {
    for (int b = y.first_reader[input.y]; b < y.first_reader[input.y + 1]; ++b) {
      for (int d = x.first_reader[input.x]; d < x.first_reader[input.x + 1]; ++d) {
        visit(Cell{input.n, c.readers[a] / c.taps, y.readers[b] / y.taps, x.readers[d] / x.taps});
      }
    }
  }
}

template <class T>
DUSK_PORTABLE T divisor(const WindowIndex& index, Cell output) {
  return static_cast<T>(index.c.divisors[output.c]) * static_cast<T>(index.y.divisors[output.y]) *
         static_cast<T>(index.x.divisors[output.x]);
}

// The first maximum wins, or else the last NaN. A winner is a flat_index() into x; they are optional.
template <class T>
struct MaxPool {
  WindowIndex index;
  Volume<const T> x;
  Volume<T> y;
  Volume<int> winners;

  size_t count() const { return y.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Cell output = y.cell(i);
    T best = 0;
    int winner = -1;
    for_sources(index, output, [&](Cell at) {
      const T value = x[at];
      if (winner < 0 || value > best || std::isnan(value)) {
        best = value;
        winner = x.flat_index(at);
      }
    });
    y[output] = best;
    if (winners.data != nullptr) winners[output] = winner;
  }
};

template <class T>
struct MaxPoolBackward {
  WindowIndex index;
  Volume<const T> dy;
  Volume<const int> winners;
  Volume<T> dx;
  bool add;

  size_t count() const { return dx.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Cell input = dx.cell(i);
    T sum = add ? dx[input] : 0;
    for_readers(index, input, [&](Cell at) {
      if (winners[at] == dx.flat_index(input)) sum += dy[at];
    });
    dx[input] = sum;
  }
};

// y = scale * the window's average, or `fill` for a window with no real cell.
// With one tap a window, this is also padding and upsampling: they differ only in their index.
template <class T>
struct WindowAverage {
  WindowIndex index;
  Volume<const T> x;
  Volume<T> y;
  T scale = 1, fill = 0;

  size_t count() const { return y.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Cell output = y.cell(i);
    double sum = 0;
    bool any = false;
    for_sources(index, output, [&](Cell at) {
      sum += x[at];
      any = true;
    });
    y[output] = any ? static_cast<T>(sum * scale / divisor<double>(index, output)) : fill;
  }
};

template <class T>
struct WindowAverageBackward {
  WindowIndex index;
  Volume<const T> dy;
  Volume<T> dx;
  bool add;
  T scale = 1;

  size_t count() const { return dx.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Cell input = dx.cell(i);
    T sum = add ? dx[input] : 0;
    for_readers(index, input, [&](Cell at) { sum += dy[at] * scale / divisor<T>(index, at); });
    dx[input] = sum;
  }
};

}  // namespace dusknet
