// Copies, sums and changes of layout.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/cpu/movement.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {

void sum(const Sum& kernel, ThreadPool& pool) {
  pool.for_ranges(kernel.to.pixels(), divide_up(16384, kernel.to.c), [&](size_t begin, size_t end) {
    const Sink to = kernel.to;
    const View from = kernel.from, plus = kernel.plus;
    // Dense tensors are one long pixel.
    const bool dense = to.dense() && (!from || from.dense()) && (!plus || plus.dense());
    const int length = dense ? static_cast<int>(end - begin) * to.c : to.c;
    for (int p = static_cast<int>(begin); p < static_cast<int>(dense ? begin + 1 : end); ++p) {
      for (int c = 0; c < length; c += kLanes) {
        Vec value = from ? load(from.row(p) + c) : zero();
        if (plus) value = hn::Add(value, load(plus.row(p) + c));
        if (to.add) value = hn::Add(value, load(to.row(p) + c));
        store(value, to.row(p) + c, length - c);
      }
    }
  });
}

// Pixels [first, end) of image n, as if they were one row. It reads whole vectors of channels, and so only from a
// tensor, which has slack after it.
void to_channels_first(Transpose kernel, int n, int first, int end) {
  const auto& [from, to] = kernel;
  for (int c = 0; c < to.c; c += kLanes) {
    for (int x = first; x < end; x += kLanes) {
      Vec square[kLanes];
      DUSK_UNROLL for (int i = 0; i < kLanes; ++i) square[i] = load(&from[{n, c, 0, std::min(x + i, end - 1)}]);
      transpose_square(square);
      DUSK_UNROLL for (int i = 0; i < kLanes; ++i) {
        if (c + i < to.c) store(square[i], &to[{n, c + i, 0, x}], end - x);
      }
    }
  }
}

// The same pixels between any layouts, with vectors for an RGB image on its way in.
void copy_pixels(Transpose kernel, int n, int first, int end) {
  const auto& [from, to] = kernel;
  const bool rgb = to.c == 3 && from.x_step == 1 && to.x_step == 3 && to.c_step == 1;
  for (; rgb && first + kLanes <= end; first += kLanes) {
    const float* red = &from[{n, 0, 0, first}];
    hn::StoreInterleaved3(load(red), load(red + from.c_step), load(red + 2 * from.c_step), Floats(),
                          &to[{n, 0, 0, first}]);
  }
  for (int c = 0; c < to.c; ++c) {
    for (int x = first; x < end; ++x) to[{n, c, 0, x}] = from[{n, c, 0, x}];
  }
}

void transpose(const Transpose& kernel, ThreadPool& pool) {
  const auto has_no_gaps = [](const auto& volume) { return volume.y_step == volume.x_step * volume.w; };
  if (!has_no_gaps(kernel.from) || !has_no_gaps(kernel.to)) return run_portable(kernel, pool);
  const bool outward = kernel.from.c_step == 1 && kernel.from.x_step > 1 && kernel.to.x_step == 1;
  const int pixels = kernel.to.h * kernel.to.w, length = std::max(128, round_up(16384 / kernel.to.c, kLanes));
  const int stretches = divide_up(pixels, length);
  pool.for_each(kernel.to.n * stretches, [&](int task) {
    const int first = task % stretches * length;
    (outward ? to_channels_first : copy_pixels)(kernel, task / stretches, first, std::min(first + length, pixels));
  });
}

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet {

HWY_EXPORT(sum);
HWY_EXPORT(transpose);

void run_tuned(const Sum& kernel, ThreadPool& pool) { HWY_DYNAMIC_DISPATCH(sum)(kernel, pool); }
void run_tuned(const Transpose& kernel, ThreadPool& pool) { HWY_DYNAMIC_DISPATCH(transpose)(kernel, pool); }

}  // namespace dusknet
#endif
