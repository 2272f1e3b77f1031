// int16 products for filters that change at every step, and so are rounded at every call and never kept.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/cpu/training_int16.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/cpu/convolution-inl.h"

#if DUSK_HAS_INT16
HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {

const float* rounded_filters(const Int16Filters& layout, const float* weights, ThreadPool& pool) {
  float* words = scratch(Scratch::rounded_filters, layout.words());
  round_filters({.layout = layout, .weights = weights, .words = words}, pool);
  return words;
}

// dW += Xt dy sums over pixels, so within a band of them every column of both has a scale of its own.
void direct_int16(const FilterGradient& kernel, ThreadPool& pool) {
  constexpr int kFilters = 128;  // that share one rounding of a band's windows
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
      const size_t input_stride = odd_stride(filters.depth() + kPanel - 1), stride = odd_stride(width);
      float* inputs = scratch(Scratch::inputs, kRows * input_stride);
      float* gradients = scratch(Scratch::products, kRows * stride);
      const float *starts[kRows], *dy[kMostRoundedPixels];
      for (int row = 0; row < kRows; ++row) starts[row] = inputs + row * input_stride;
      for (int band = cut(bands, slice, slices); band < cut(bands, slice + 1, slices); ++band) {
        const int first = cut(pixels, band, bands), count = cut(pixels, band + 1, bands) - first;
        for (int i = 0; i < count; ++i) dy[i] = kernel.dy.row(first + i) + filter;
        round_columns(window_rows(kernel.geometry, kernel.x, kernel.dy, 0, first, count), inputs, input_stride);
        round_columns({.starts = dy, .count = count, .runs = 1, .length = width}, gradients, stride);
        indirect_gemm_transposed_int16(
            {.rows = {.starts = starts, .count = divide_up(count, 2), .runs = 1, .length = filters.depth()},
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
