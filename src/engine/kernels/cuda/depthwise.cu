// Depthwise convolution, with neighbouring threads on neighbouring channels.

#include "engine/kernels/cuda/column_sums.h"
#include "engine/kernels/cuda/tuned.h"

namespace dusknet::cuda {
namespace {

struct DepthwiseForward : Convolve {
  DUSK_PORTABLE void operator()(size_t i) const {
    const Cell at = y.cell(i);
    const float* weight = weights + geometry.filters.index(at.c);
    float sum = 0;
    for (int a = 0; a < geometry.y.size; ++a) {
      const int row = geometry.index.y.source(at.y, a);
      for (int b = 0; b < geometry.x.size; ++b, weight += kPanel) {
        const int column = geometry.index.x.source(at.x, b);
        if ((row | column) >= 0) sum += x.row(at.n, row, column)[at.c] * *weight;
      }
    }
    y[at] = epilogue(sum, at.c) + (residual ? residual[at] : 0);
  }
};

struct DepthwiseBackward : ConvolveBackward {
  DUSK_PORTABLE void operator()(size_t i) const {
    const Cell at = dx.cell(i);
    const float* own = weights + geometry.filters.index(at.c);
    float sum = 0;
    for_taps_reading(geometry.index, at, [&](int tap, int y, int x) {
      sum += dy.row(at.n, y, x)[at.c] * own[static_cast<size_t>(tap) * kPanel];
    });
    dx.put(at, sum);
  }
};

// A column is one channel of one tap.
struct TapTable : FilterGradient {
  DUSK_PORTABLE Pair cell(int pixel, int column) const {
    const int tap = column / dy.c, c = column % dy.c;
    const int down = geometry.index.y.source(pixel / dy.w % dy.h, tap / geometry.x.size);
    const int across = geometry.index.x.source(pixel % dy.w, tap % geometry.x.size);
    return {(down | across) < 0 ? 0 : dy.row(pixel)[c] * x.row(pixel / (dy.w * dy.h), down, across)[c], 0};
  }
  DUSK_PORTABLE void put(int column, double sum, double /*unused*/) const {
    d_weights[geometry.filters.index(column % dy.c, column / dy.c)] += static_cast<float>(sum);
  }
};

}  // namespace

void depthwise(const Convolve& kernel, Device& device) { device.launch(DepthwiseForward{kernel}); }

void depthwise(const ConvolveBackward& kernel, Device& device) { device.launch(DepthwiseBackward{kernel}); }

void depthwise(const FilterGradient& kernel, Device& device) {
  sum_columns(TapTable{kernel}, kernel.dy.pixels(), static_cast<int>(kernel.geometry.filters.values()), device);
}

}  // namespace dusknet::cuda
