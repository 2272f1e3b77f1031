// The gradients of a 1x1 convolution with int16 products. Those are most of a mobile network's training.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/pointwise_int16.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/convolution-inl.h"

#if DUSK_HAS_INT16
HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {

// dx = dy Wt is itself a 1x1 convolution, rounded as inference's are.
void pointwise_int16(const ConvolveBackward& kernel, ThreadPool& pool) {
  constexpr int kOnlyTap = 0;
  const ReversedFilters reversed = reverse_filters(kernel.geometry.filters, kernel.weights, &kOnlyTap, pool);
  const Int16Filters layout{.shape = reversed.shape, .winograd = false};
  float* words = scratch(Scratch::transformed, layout.words());
  round_filters({.layout = layout, .weights = reversed.weights, .words = words}, pool);
  direct(ConvolveInt16{.convolve = {.geometry = {.filters = reversed.shape},
                                    .weights = words,
                                    .x = kernel.dy,
                                    .y = kernel.dx,
                                    .residual = kernel.dx.add ? View(kernel.dx) : View()},
                       .layout = layout},
         pool);
}

// dW += Xt dy sums over pixels, so within a band of them every channel of both has a step of its own.
void pointwise_int16(const FilterGradient& kernel, ThreadPool& pool) {
  constexpr int kFilters = 128;  // that share one rounding of a band's inputs
  constexpr int kRows = kMostRoundedPixels / 2 + 1;
  const FilterShape& filters = kernel.geometry.filters;
  const int pixels = kernel.dy.pixels(), bands = divide_up(pixels, kMostRoundedPixels);
  const int blocks = divide_up(filters.count, kFilters);
  const int slices = blocks >= 2 * pool.size() ? 1 : std::min(bands, pool.size());
  // Rows that are an odd number of panels apart spread over the cache's sets.
  const auto odd_stride = [](int floats) { return (divide_up<size_t>(floats, kPanel) | 1) * kPanel; };
  sum_slices(slices, kernel.d_weights, filters.stored(), pool, [&](int slice, float* sums) {
    pool.for_each(blocks, [&](int block) {
      const int filter = block * kFilters, width = std::min(kFilters, filters.count - filter);
      const size_t input_stride = odd_stride(filters.channels), stride = odd_stride(width);
      float* inputs = scratch(Scratch::inputs, kRows * input_stride);
      float* gradients = scratch(Scratch::products, kRows * stride);
      const float* starts[kRows];
      for (int row = 0; row < kRows; ++row) starts[row] = inputs + row * input_stride;
      for (int band = cut(bands, slice, slices); band < cut(bands, slice + 1, slices); ++band) {
        const int first = cut(pixels, band, bands), count = cut(pixels, band + 1, bands) - first;
        const auto in_band = [&](const View& view) {
          return View{{.n = count, .c = view.c, .h = 1, .w = 1}, view.row(first), view.stride};
        };
        round_columns(in_band(kernel.x), inputs, input_stride);
        round_columns(in_band(kernel.dy.channels(filter, width)), gradients, stride);
        indirect_gemm_transposed_int16(
            {.rows = {.starts = starts, .count = divide_up(count, 2), .runs = 1, .length = filters.channels},
             .right = gradients,
             .right_stride = stride,
             .filters = width,
             .sums = sums + filters.index(filter),
             .panel_size = filters.panel_size(),
             .mode = Accumulate::add});
      }
    });
  });
}

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
