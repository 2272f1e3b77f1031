// The convolution algorithms, and what they share.
#if defined(DUSKNET_CONVOLUTION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DUSKNET_CONVOLUTION_INL_H
#undef DUSKNET_CONVOLUTION_INL_H
#else
#define DUSKNET_CONVOLUTION_INL_H
#endif

#include "engine/kernels/cpu/gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {

// By whichever algorithm suits it.
void convolve(const Convolve& kernel, ThreadPool& pool);

// The windows of `count` output pixels from `first` on, within one group of channels.
Rows window_rows(const ConvolutionGeometry& geometry, const View& x, Shape output, int group, int first, int count);

void direct(const Convolve& kernel, ThreadPool& pool);
void direct(const ConvolveBackward& kernel, ThreadPool& pool);
void direct(const FilterGradient& kernel, ThreadPool& pool);

void depthwise(const Convolve& kernel, ThreadPool& pool);
void depthwise(const ConvolveBackward& kernel, ThreadPool& pool);
void depthwise(const FilterGradient& kernel, ThreadPool& pool);

bool is_first_layer(const Convolve& kernel);
void first_layer(const Convolve& kernel, ThreadPool& pool);

// The second pass over some pixels, where the activation is not fused.
void activate_stored(const Convolve& kernel, int first, int count);

// For 3x3 windows with stride 1.
void winograd(const Convolve& kernel, ThreadPool& pool);
void winograd(const ConvolveBackward& kernel, ThreadPool& pool);
void winograd(const FilterGradient& kernel, ThreadPool& pool);

// Whether a product of so many rows saves more by int16 than it spends on rounding its filters too.
inline bool repays_rounding(const FilterShape& filters, int rows) {
  return kHasInt16 && suits_int16(filters) && rows >= 128;
}
// The same for Winograd's form. Its float32 filters are transformed at every call too, so half as many rows will do.
inline bool repays_rounding_tiles(const FilterShape& filters, Shape output) {
  return filters.channels >= kLeastInt16Depth && repays_rounding(filters, 2 * output.pixels() / 16);
}

// These exist where DUSK_HAS_INT16.
void direct(const ConvolveInt16& kernel, ThreadPool& pool);
void winograd(const ConvolveInt16& kernel, ThreadPool& pool);
void direct_int16(const FilterGradient& kernel, ThreadPool& pool);
void round_filters(const PackInt16& kernel, ThreadPool& pool);
// The same, into this thread's scratch.
const float* rounded_filters(const Int16Filters& layout, const float* weights, ThreadPool& pool);
// Each two rows become a row of pairs, and a last row holds each column's scale. With one run, it can work in place.
void round_columns(const Rows& rows, float* to, size_t stride);
constexpr int kMostRoundedPixels = 128;
// Each row becomes its runs' pairs and then its scale, `stride` words after the last.
void round_rows(const Rows& rows, float* to, size_t stride);
// With room for the scale, and for the last vector to spill.
inline size_t rounded_row_size(int pairs) { return round_up(pairs + kPanel - 1, kPanel); }

// The input gradient is a convolution of dy with these: filters and channels exchanged, and only the taps given, in a
// row.
struct ReversedFilters {
  FilterShape shape;
  const float* weights;
};

ReversedFilters reverse_filters(const FilterShape& filters, const float* weights, std::span<const int> taps,
                                ThreadPool& pool);

// The start of part `i` when `count` things are cut into `parts`.
inline int cut(int count, int i, int parts) { return static_cast<int>(std::int64_t{count} * i / parts); }

// Runs body(slice, sums) for each slice, and adds all the sums to `total` in a fixed order.
template <class Body>
void sum_slices(int slices, float* total, size_t size, ThreadPool& pool, const Body& body) {
  float* partial = scratch(Scratch::partial_sums, (slices - 1) * size);
  pool.for_each(slices, [&](int slice) {
    if (slice > 0) std::fill_n(partial + (slice - 1) * size, size, 0.0F);
    body(slice, slice > 0 ? partial + (slice - 1) * size : total);
  });
  if (slices == 1) return;
  pool.for_ranges(size / kLanes, 1024, [&](size_t begin, size_t end) {
    for (size_t i = begin * kLanes; i < end * kLanes; i += kLanes) {
      Vec sum = load(total + i);
      for (int slice = 1; slice < slices; ++slice) sum = hn::Add(sum, load(partial + (slice - 1) * size + i));
      store(sum, total + i);
    }
  });
}

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
