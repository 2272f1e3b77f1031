// A convolution of a picture's three channels. Its windows are too short for a table of pointers to pay. But a row of
// one is a few floats in a line, and its neighbour's are three or six further on, so all offsets are constants.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/cpu/first_layer.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/cpu/convolution-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {
namespace {

constexpr int kColours = 3, kMostPixels = 8;

// One output row for kVectors vectors of filters, from padded input rows that lie `line_size` floats apart.
template <int kStride, int kVectors>
HWY_NOINLINE void first_layer_row(const Convolve& kernel, const float* lines, ptrdiff_t line_size, int filter,
                                  float* to) {
  constexpr int kPixels = kMostPixels * kVectors < kRegisters ? kMostPixels : kTileRows;
  const FilterShape& shape = kernel.geometry.filters;
  const float* weights[kVectors];
  DUSK_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = kernel.weights + shape.index(filter + v * kLanes);
  const Epilogue epilogue = kernel.epilogue;
  const ptrdiff_t window_row = ptrdiff_t{shape.width} * kColours;
  const int width = kernel.y.w, filters = shape.count - filter;
  const size_t stride = kernel.y.stride;
  for (int column = 0; column < width; column += kPixels, lines += ptrdiff_t{kPixels} * kStride * kColours) {
    Vec sums[kPixels][kVectors];
    DUSK_UNROLL for (auto& pixel : sums) { DUSK_UNROLL for (Vec& sum : pixel) sum = zero(); }
    for (ptrdiff_t row = 0; row < shape.height; ++row) {
      const float* line = lines + row * line_size;
      // Unrolled, the compiler would keep every value for its next use, and run out of registers.
      _Pragma("GCC unroll 1") for (ptrdiff_t k = 0; k < window_row; ++k, ++line) {
        DUSK_UNROLL for (int i = 0; i < kPixels; ++i) {
          DUSK_UNROLL for (int v = 0; v < kVectors; ++v) sums[i][v] =
              hn::MulAdd(splat(line[ptrdiff_t{i} * kStride * kColours]),
                         load(weights[v] + (row * window_row + k) * kPanel), sums[i][v]);
        }
      }
    }
    with_fused(epilogue.activation, [&](auto activation) DUSK_ALWAYS_INLINE {
      DUSK_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Affine affine(epilogue, filter + v * kLanes);
        DUSK_UNROLL for (int i = 0; i < kPixels; ++i) {
          if (column + i < width)
            store(activation(affine(sums[i][v])), to + (column + i) * stride + ptrdiff_t{v} * kLanes,
                  filters - v * kLanes);
        }
      }
    });
  }
}

}  // namespace

bool is_first_layer(const Convolve& kernel) {
  const auto& [filters, y, x, index] = kernel.geometry;
  return filters.groups == 1 && filters.channels == kColours && x.size >= 3 && x.stride <= 2 && x.dilation == 1 &&
         x.before >= 0 && x.before < x.size && kernel.x.dense() && !kernel.residual;
}

void first_layer(const Convolve& kernel, ThreadPool& pool) {
  const View &x = kernel.x, &y = kernel.y;
  const Axis& across = kernel.geometry.x;
  const ptrdiff_t line_size = ptrdiff_t{kColours} * (std::max((y.w + kMostPixels) * across.stride, x.w) + across.size);
  const int taps = kernel.geometry.y.size;
  pool.for_ranges(static_cast<size_t>(y.n) * y.h, divide_up(1024, y.w), [&](size_t begin, size_t end) {
    float* lines = scratch(Scratch::inputs, taps * line_size);
    std::fill_n(lines, taps * line_size, 0.0F);
    for (int row = static_cast<int>(begin); row < static_cast<int>(end); ++row) {
      for (int tap = 0; tap < taps; ++tap) {
        float* line = lines + tap * line_size + ptrdiff_t{kColours} * across.before;
        const int source = kernel.geometry.index.y.source(row % y.h, tap);
        if (source < 0) {
          std::fill_n(line, kColours * x.w, 0.0F);
        } else {
          std::copy_n(x.row(row / y.h, source, 0), kColours * x.w, line);
        }
      }
      for (int filter = 0; filter < y.c; filter += 2 * kLanes) {
        constexpr std::array kRows{&first_layer_row<1, 1>, &first_layer_row<1, 2>, &first_layer_row<2, 1>,
                                   &first_layer_row<2, 2>};
        const auto convolve = kRows[2 * (across.stride - 1) + (y.c - filter > kLanes ? 1 : 0)];
        convolve(kernel, lines, line_size, filter, y.row(row * y.w) + filter);
      }
      activate_stored(kernel, row * y.w, y.w);
    }
  });
}

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
