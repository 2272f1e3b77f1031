// Kernels that move, join and mask values.
#pragma once

#include "engine/core/random.h"
#include "engine/core/tensor.h"

namespace dusknet {

// to = from + plus. Either may be absent, and counts as 0.
struct Sum {
  Sink to;
  View from = {}, plus = {};

  size_t count() const { return to.count(); }
  DUSK_PORTABLE void operator()(size_t i) const { to.put(i, (from ? from[i] : 0) + (plus ? plus[i] : 0)); }
};

// Copies between layouts.
struct Transpose {
  Volume<const float> from;
  Volume<float> to;

  size_t count() const { return to.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Cell at = to.cell(i);
    to[at] = from[at];
  }
};

// Within each sample, with both flattened channels first: to[i] = from[sources[i]].
struct Permute {
  const int* sources;
  View from;
  Sink to;

  size_t count() const { return to.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Cell at = to.cell(i);
    to.put(at, from[from.flat_cell(at.n, sources[to.flat_index(at)])]);
  }
};

// to = a * b, where b is repeated along its axes of length 1.
struct Multiply {
  View a, b;
  Sink to;

  size_t count() const { return to.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Cell at = to.cell(i);
    to.put(at, a[at] * b[Cell{at.n, b.c == 1 ? 0 : at.c, b.h == 1 ? 0 : at.y, b.w == 1 ? 0 : at.x}]);
  }
};

// to = a * b, summed along the axes in which `to` has length 1: the gradient of Multiply's repeated operand.
struct MultiplySum {
  View a, b;
  Sink to;

  size_t count() const { return to.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Cell first = to.cell(i);
    float sum = 0;
    for (Cell at = first; at.y < first.y + a.h / to.h; ++at.y) {
      for (at.x = first.x; at.x < first.x + a.w / to.w; ++at.x) {
        for (at.c = first.c; at.c < first.c + a.c / to.c; ++at.c) sum += a[at] * b[at];
      }
    }
    to.put(first, sum);
  }
};

// to[c, i * to_step, j * to_step] += scale * from[c, i * from_step, j * from_step], for every cell of `cells`.
struct AddStrided {
  Shape cells;
  View from;
  int from_step;
  View to;
  int to_step;
  float scale;

  size_t count() const { return cells.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const auto [n, c, y, x] = cells.cell(i);
    to[Cell{n, c, y * to_step, x * to_step}] += scale * from[Cell{n, c, y * from_step, x * from_step}];
  }
};

// A layer's random numbers in one pass.
struct Draws {
  std::uint64_t seed = 0, step = 0;
  int first_sample = 0;  // of this pass, within the step's batch
  int layer = 0;

  DUSK_PORTABLE Random of(int sample) const {
    return Random(seed, step, first_sample + sample, Purpose::layer).branch(layer);
  }
};

// Its own gradient: the same draws give the same mask. One element is a row of an image.
struct Dropout {
  Draws draws;
  float probability;
  View from;
  Sink to;

  size_t count() const { return static_cast<size_t>(to.n) * to.h; }
  DUSK_PORTABLE void operator()(size_t i) const {
    Cell at{static_cast<int>(i / to.h), 0, static_cast<int>(i % to.h), 0};
    const Random random = draws.of(at.n);
    for (; at.x < to.w; ++at.x) {
      for (at.c = 0; at.c < to.c; ++at.c) mask(at, random);
    }
  }
  DUSK_PORTABLE void mask(Cell at, const Random& random) const {
    to.put(at, from[at] * (1 / (1 - probability)) * static_cast<float>(random.at(to.flat_index(at)) >= probability));
  }
};

// Forward: cut = scale * (a window of whole) + shift. Backward: whole += scale * cut, over the same window.
struct Crop {
  View whole, cut;
  float scale, shift;
  bool backward, random_place, may_flip;
  Draws draws;

  size_t count() const { return cut.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Cell at = cut.cell(i);
    Random random = draws.of(at.n);
    const int top = random_place ? random.below(whole.h - cut.h + 1) : (whole.h - cut.h) / 2;
    const int left = random_place ? random.below(whole.w - cut.w + 1) : (whole.w - cut.w) / 2;
    float& source = whole[Cell{at.n, at.c, top + at.y, left + (may_flip && random.coin() ? cut.w - 1 - at.x : at.x)}];
    if (backward) {
      source += scale * cut[at];
    } else {
      cut[at] = scale * source + shift;
    }
  }
};

}  // namespace dusknet
