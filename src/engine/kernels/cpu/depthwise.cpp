// Depthwise convolution. A band of the padded input is a table with a pointer for each cell, so that no window meets a
// border and nothing is copied. Outputs are made a few columns at a time, which share most of their loads.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/cpu/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/cpu/convolution-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {
namespace {

constexpr int kColumns = 5;  // at a time: enough to hide the latency of their sums, and it divides the usual widths

enum class Taps { in_order, flipped };

// Windows over `from`, whose cells are first spread apart with zeros between them: the input gradient of a stride.
struct Sweep {
  View from;
  Shape to;
  Axis y, x;
  int y_spread = 1, x_spread = 1;

  int bands(int threads) const {
    constexpr int kBandPixels = 512;  // whose table stays in L1
    return std::min(to.h, round_up(divide_up(to.h * to.w, kBandPixels), divide_up(threads, to.n)));
  }
};

// The rows [top, top + rows) of the output of one image.
struct Band {
  int top, rows, first_pixel;
  ptrdiff_t width;
  const float* const* cells;  // [row][width]; a row's last is null if all of it is padding

  Band(const Sweep& sweep, int index, int bands)
      : top(cut(sweep.to.h, index % bands, bands)),
        rows(cut(sweep.to.h, index % bands + 1, bands) - top),
        first_pixel(sweep.to.pixel(index / bands, top, 0)),
        width((round_up(sweep.to.w, kColumns) - 1) * sweep.x.stride + (sweep.x.size - 1) * sweep.x.dilation + 2) {
    const View& from = sweep.from;
    const int height = (rows - 1) * sweep.y.stride + (sweep.y.size - 1) * sweep.y.dilation + 1;
    const int first = divide_up(std::max(-sweep.x.before, 0), sweep.x_spread);
    const float* nothing = zeros(from.c);
    const float** line = scratch<const float*>(Scratch::row_pointers, static_cast<size_t>(height) * width);
    cells = line;
    for (int i = 0; i < height; ++i, line += width) {
      const int row = top * sweep.y.stride - sweep.y.before + i;
      const bool real = row >= 0 && row % sweep.y_spread == 0 && row / sweep.y_spread < from.h;
      std::fill_n(line, width, nothing);
      if (!real) line[width - 1] = nullptr;
      const float* pixel = real ? from.row(index / bands, row / sweep.y_spread, first) : nullptr;
      for (int column = first, at = first * sweep.x_spread + sweep.x.before; real && column < from.w && at < width - 1;
           ++column, at += sweep.x_spread, pixel += from.stride)
        line[at] = pixel;
    }
  }
};

// The window has kSize columns, kStride apart from the next; or with kSize 0, any shape.
template <int kSize, int kStride>
HWY_NOINLINE void convolve_row(const Band& band, int row, const Sweep& sweep, const Convolve& kernel, Taps order) {
  const View y = kernel.y, residual = kernel.residual;
  const Axis down = sweep.y, across = sweep.x;
  const Epilogue epilogue = kernel.epilogue;
  const ptrdiff_t taps = ptrdiff_t{down.size} * across.size, step = order == Taps::flipped ? -kPanel : kPanel,
                  width = band.width;
  const float* first_tap = kernel.weights + (order == Taps::flipped ? (taps - 1) * kPanel : 0);
  const bool adds = residual && is_fused(epilogue.activation);
  for (int column = 0; column < y.w; column += kColumns) {
    const int pixel = band.first_pixel + row * y.w + column, count = y.w - column;
    const float* const* corner = band.cells + width * row * down.stride;
    for (int c = 0; c < y.c; c += kLanes) {
      const float* weights = first_tap + c / kPanel * taps * kPanel + c % kPanel;
      Vec sums[kColumns];
      for (Vec& sum : sums) sum = zero();
      const float* const* line = corner;
      for (int a = 0; a < down.size; ++a, line += down.dilation * width, weights += across.size * step) {
        if (line[width - 1] == nullptr) continue;
        const float* const* cells = line + ptrdiff_t{column} * across.stride;
        if constexpr (kSize > 0) {
          Vec weight[kSize];
          DUSK_UNROLL for (int b = 0; b < kSize; ++b) weight[b] = load(weights + b * step);
          DUSK_UNROLL for (int j = 0; j < (kColumns - 1) * kStride + kSize; ++j) {
            const Vec value = load(cells[j] + c);
            DUSK_UNROLL for (int i = 0; i < kColumns; ++i) {
              if (const int b = j - i * kStride; b >= 0 && b < kSize) sums[i] = hn::MulAdd(value, weight[b], sums[i]);
            }
          }
        } else {
          for (int b = 0; b < across.size; ++b) {
            DUSK_UNROLL for (int i = 0; i < kColumns; ++i) sums[i] =
                hn::MulAdd(load(cells[i * across.stride + b * across.dilation] + c), load(weights + b * step), sums[i]);
          }
        }
      }
      const Affine affine(epilogue, c);
      with_fused(epilogue.activation, [&](auto activation) DUSK_ALWAYS_INLINE {
        DUSK_UNROLL for (Vec& sum : sums) sum = activation(affine(sum));
      });
      float* to = y.row(pixel) + c;
      DUSK_UNROLL for (int i = 0; i < kColumns; ++i, to += y.stride) {
        if (i >= count) break;
        store(adds ? hn::Add(sums[i], load(residual.row(pixel + i) + c)) : sums[i], to, y.c - c);
      }
    }
  }
  activate_stored(kernel, band.first_pixel + row * y.w, y.w);
}

void convolve_sweep(const Sweep& sweep, const Convolve& kernel, Taps order, ThreadPool& pool) {
  const auto is = [&](int size, int stride) {
    return sweep.x.size == size && sweep.x.stride == stride && sweep.x.dilation == 1;
  };
  const auto convolve = is(3, 1)   ? convolve_row<3, 1>
                        : is(3, 2) ? convolve_row<3, 2>
                        : is(5, 1) ? convolve_row<5, 1>
                        : is(5, 2) ? convolve_row<5, 2>
                        : is(7, 1) ? convolve_row<7, 1>
                                   : convolve_row<0, 0>;
  const int bands = sweep.bands(pool.available());
  pool.for_each(sweep.to.n * bands, [&](int task) {
    const Band band(sweep, task, bands);
    for (int row = 0; row < band.rows; ++row) convolve(band, row, sweep, kernel, order);
  });
}

Axis reversed(const Axis& axis) {
  return {axis.size, 1, (axis.size - 1) * axis.dilation - axis.before, 0, axis.dilation};
}

// Adds one vector of channels' gradients for up to 9 taps, which is all of a 3x3 window.
void add_tap_gradients(const Band& band, const Sweep& sweep, const View& dy, int c, int first_tap, float* sums) {
  constexpr int kTaps = 9;
  const int taps = sweep.y.size * sweep.x.size;
  ptrdiff_t offsets[kTaps];
  Vec totals[kTaps];
  DUSK_UNROLL for (int t = 0; t < kTaps; ++t) {
    const ptrdiff_t tap = std::min(first_tap + t, taps - 1);
    offsets[t] = tap / sweep.x.size * sweep.y.dilation * band.width + tap % sweep.x.size * sweep.x.dilation;
    totals[t] = zero();
  }
  const float* gradients = dy.row(band.first_pixel) + c;
  for (ptrdiff_t row = 0; row < band.rows; ++row) {
    const float* const* window = band.cells + row * sweep.y.stride * band.width;
    for (int column = 0; column < dy.w; ++column, gradients += dy.stride, window += sweep.x.stride) {
      const Vec gradient = load(gradients);
      DUSK_UNROLL for (int t = 0; t < kTaps; ++t) totals[t] =
          hn::MulAdd(load(window[offsets[t]] + c), gradient, totals[t]);
    }
  }
  DUSK_UNROLL
  for (int t = 0; t < kTaps; ++t, sums += kPanel) {
    if (first_tap + t < taps) store(hn::Add(load(sums), first_lanes(totals[t], dy.c - c)), sums);
  }
}

}  // namespace

void depthwise(const Convolve& kernel, ThreadPool& pool) {
  convolve_sweep({kernel.x, kernel.y, kernel.geometry.y, kernel.geometry.x}, kernel, Taps::in_order, pool);
}

void depthwise(const ConvolveBackward& kernel, ThreadPool& pool) {
  const ConvolutionGeometry& geometry = kernel.geometry;
  const Sweep sweep{kernel.dy,         kernel.dx,        reversed(geometry.y), reversed(geometry.x),
                    geometry.y.stride, geometry.x.stride};
  convolve_sweep(sweep, {geometry, kernel.weights, kernel.dy, kernel.dx, {}, kernel.dx.add ? View(kernel.dx) : View()},
                 Taps::flipped, pool);
}

void depthwise(const FilterGradient& kernel, ThreadPool& pool) {
  const FilterShape& filters = kernel.geometry.filters;
  const Sweep sweep{kernel.x, kernel.dy, kernel.geometry.y, kernel.geometry.x};
  const int bands = sweep.bands(pool.size()), total = bands * kernel.dy.n, slices = std::min(total, 4 * pool.size());
  sum_slices(slices, kernel.d_weights, filters.stored(), pool, [&](int slice, float* sums) {
    for (int index = cut(total, slice, slices); index < cut(total, slice + 1, slices); ++index) {
      const Band band(sweep, index, bands);
      for (int c = 0; c < filters.count; c += kLanes) {
        for (int tap = 0; tap < filters.taps(); tap += 9)
          add_tap_gradients(band, sweep, kernel.dy, c, tap, sums + filters.index(c, tap));
      }
    }
  });
}

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
