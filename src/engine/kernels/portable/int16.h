// Convolution with 16-bit integer products.
//
// Each sum is a dot product of a window with a filter, or in Winograd's form of a tile's point with a filter's. Both
// vectors are divided by a float scale of their own and rounded, and the int32 sum is multiplied by both scales. The
// scales hold the vectors' L2 norms to the limits below, and rounding adds at most sqrt(depth) / 2 = 128 to each. So by
// Cauchy-Schwarz no partial sum passes 32,728 x 65,128 < 2^31, whatever the input, and nothing needs calibrating.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "engine/kernels/portable/convolution.h"

namespace dusknet {

constexpr float kInputNorm = 32600, kFilterNorm = 65000, kLargestInt16 = 32767;
constexpr int kMostInt16Depth = 65536;
constexpr float kLeastScale = 1e-37F;  // whose inverse is still a float

// Rounding a window costs what 8 filters save, and a shallow product is mostly its stores.
constexpr int kLeastInt16Filters = 32, kLeastInt16Depth = 32;
inline bool suits_int16(const FilterShape& filters) {
  return filters.groups == 1 && filters.channels >= kPanel && filters.count >= kLeastInt16Filters &&
         filters.depth() >= kLeastInt16Depth && filters.depth() <= kMostInt16Depth;
}

// Rounded filters, as words of 32 bits: [block of 64 filters][point][panel][pair, and then the scale][kPanel filters].
// Within each tap, a word pairs channel c with c + half(), so that rounding an input needs no shuffle.
struct Int16Filters {
  static constexpr int kBlock = 64;

  FilterShape shape;
  bool winograd;

  DUSK_PORTABLE int points() const { return winograd ? 36 : 1; }
  DUSK_PORTABLE int taps() const { return winograd ? 1 : shape.taps(); }
  DUSK_PORTABLE int half() const { return divide_up(shape.channels, 2); }
  DUSK_PORTABLE int pairs() const { return taps() * half(); }
  DUSK_PORTABLE size_t panel_size() const { return static_cast<size_t>(pairs() + 1) * kPanel; }
  DUSK_PORTABLE size_t words() const { return panel_size() * points() * divide_up(shape.count, kPanel); }
  DUSK_PORTABLE size_t index(int filter, int point = 0, int pair = 0) const {
    const int first = filter / kBlock * kBlock, panels = divide_up(lesser(shape.count - first, int{kBlock}), kPanel);
    return panel_size() * (first / kPanel * points() + point * panels + (filter - first) / kPanel) +
           static_cast<size_t>(pair) * kPanel + filter % kPanel;
  }
};

// Winograd's matrices, which cpu/winograd_transforms-inl.h applies without their zeros.
DUSK_PORTABLE inline double winograd_g(int row, int column) {
  constexpr int kTimes24[6][3] = {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4}, {1, 2, 4}, {1, -2, 4}, {0, 0, 24}};
  return kTimes24[row][column] / 24.0;
}
DUSK_PORTABLE inline double winograd_bt(int row, int column) {
  constexpr int kBt[6][6] = {{4, 0, -5, 0, 1, 0},  {0, -4, -4, 1, 1, 0}, {0, 4, -4, -1, 1, 0},
                             {0, -2, -1, 2, 1, 0}, {0, 2, -1, -2, 1, 0}, {0, 4, 0, -5, 0, 1}};
  return kBt[row][column];
}
DUSK_PORTABLE inline double winograd_at(int row, int column) {
  constexpr int kAt[4][6] = {{1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}};
  return kAt[row][column];
}

// An element is one point of one filter. `words` starts as zeros.
struct PackInt16 {
  Int16Filters layout;
  const float* weights;
  float* words;

  size_t count() const { return static_cast<size_t>(layout.shape.count) * layout.points(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const int filter = static_cast<int>(i / layout.points()), point = static_cast<int>(i % layout.points());
    const int channels = layout.shape.channels;
    double squares = 0, largest = 0;
    for (int k = 0; k < layout.taps() * channels; ++k) {
      const double weight = value(filter, point, k / channels, k % channels);
      squares += weight * weight;
      largest = greater(largest, std::fabs(weight));
    }
    const double scale =
        greater(std::sqrt(squares) / kFilterNorm, greater<double>(largest / kLargestInt16, kLeastScale));
    words[layout.index(filter, point, layout.pairs())] = static_cast<float>(scale);
    for (int pair = 0; pair < layout.pairs() && std::isfinite(scale); ++pair) {
      std::int16_t both[2] = {};
      for (int side = 0, c = pair % layout.half(); side < 2 && c < channels; ++side, c += layout.half())
        both[side] = static_cast<std::int16_t>(std::rint(value(filter, point, pair / layout.half(), c) / scale));
      memcpy(words + layout.index(filter, point, pair), both, sizeof both);
    }
  }

  DUSK_PORTABLE double value(int filter, int point, int tap, int c) const {
    if (!layout.winograd) return weights[layout.shape.index(filter, tap, c)];
    double sum = 0;
    for (int t = 0; t < 9; ++t)
      sum += winograd_g(point / 6, t / 3) * winograd_g(point % 6, t % 3) * weights[layout.shape.index(filter, t, c)];
    return sum;
  }
};

// A Convolve of one group, whose `weights` are packed words.
struct ConvolveInt16 {
  Convolve convolve;
  Int16Filters layout;

  size_t count() const { return convolve.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Cell at = convolve.y.cell(i);
    double sum = layout.winograd ? 0 : product(at, 0);
    for (int point = 0; layout.winograd && point < 36; ++point) {
      const double share = winograd_at(at.y % 4, point / 6) * winograd_at(at.x % 4, point % 6);
      if (share != 0) sum += share * product(at, point);
    }
    convolve.y[at] = convolve.epilogue(static_cast<float>(sum), at.c) + (convolve.residual ? convolve.residual[at] : 0);
  }

  DUSK_PORTABLE double product(Cell at, int point) const {
    const int channels = layout.shape.channels, depth = layout.taps() * channels;
    double squares = 0;
    for (int k = 0; k < depth; ++k) {
      const double value = input(at, point, k / channels, k % channels);
      squares += value * value;
    }
    const double scale = greater<double>(std::sqrt(squares) / kInputNorm, kLeastScale);
    if (!std::isfinite(scale)) return NAN;
    std::int32_t sum = 0;
    for (int k = 0; k < depth; ++k) {
      const int tap = k / channels, c = k % channels;
      std::int16_t both[2];
      memcpy(both, convolve.weights + layout.index(at.c, point, tap * layout.half() + c % layout.half()), sizeof both);
      sum += static_cast<std::int32_t>(std::rint(input(at, point, tap, c) / scale)) * both[c / layout.half()];
    }
    return sum * scale * convolve.weights[layout.index(at.c, point, layout.pairs())];
  }

  DUSK_PORTABLE double input(Cell at, int point, int tap, int c) const {
    const ConvolutionGeometry& geometry = convolve.geometry;
    const View& x = convolve.x;
    const auto cell = [&](int row, int column) -> double {
      return row >= 0 && row < x.h && column >= 0 && column < x.w ? x.row(at.n, row, column)[c] : 0;
    };
    if (!layout.winograd)
      return cell(geometry.index.y.source(at.y, tap / layout.shape.width),
                  geometry.index.x.source(at.x, tap % layout.shape.width));
    double sum = 0;
    for (int k = 0; k < 36; ++k) {
      const double share = winograd_bt(point / 6, k / 6) * winograd_bt(point % 6, k % 6);
      if (share != 0)
        sum += share * cell(at.y / 4 * 4 - geometry.y.before + k / 6, at.x / 4 * 4 - geometry.x.before + k % 6);
    }
    return sum;
  }
};

}  // namespace dusknet
