// Bilinear and bicubic resizing, with vectors along channels.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/cpu/resampling.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {
namespace {

template <int kTaps>
void resample_row(const Resample& kernel, int n, int row) {
  const View x = kernel.x, y = kernel.y;
  for (int column = 0; column < y.w; ++column) {
    const float* sources[kTaps * kTaps];
    float weights[kTaps * kTaps];
    for (int tap = 0; tap < kTaps * kTaps; ++tap) {
      const int a = row * kTaps + tap / kTaps, b = column * kTaps + tap % kTaps;
      sources[tap] = x.row(n, kernel.index.y.sources[a], kernel.index.x.sources[b]);
      weights[tap] = kernel.y_weights[a] * kernel.x_weights[b];
    }
    float* to = y.row(n, row, column);
    for (int c = 0; c < y.c; c += kLanes) {
      Vec sum = zero();
      DUSK_UNROLL for (int tap = 0; tap < kTaps * kTaps; ++tap) sum =
          hn::MulAdd(load(sources[tap] + c), splat(weights[tap]), sum);
      store(sum, to + c, y.c - c);
    }
  }
}

}  // namespace

void resample(const Resample& kernel, ThreadPool& pool) {
  const auto one_row = kernel.index.y.taps == 2 ? resample_row<2> : resample_row<4>;
  const int rows = kernel.y.h;
  pool.for_ranges(static_cast<size_t>(kernel.y.n) * rows, divide_up(8192, kernel.y.w * kernel.y.c),
                  [&](size_t begin, size_t end) {
                    for (int i = static_cast<int>(begin); i < static_cast<int>(end); ++i)
                      one_row(kernel, i / rows, i % rows);
                  });
}

// A task owns one row of the input, so that no two add to the same cell.
void resample_backward(const ResampleBackward& kernel, ThreadPool& pool) {
  const Resample& forward = kernel.forward;
  const AxisIndex &down = forward.index.y, &across = forward.index.x;
  const View &dx = forward.x, &dy = forward.y;
  pool.for_each(dx.n * dx.h, [&](int task) {
    const int n = task / dx.h, row = task % dx.h;
    for (int reader = down.first_reader[row]; reader < down.first_reader[row + 1]; ++reader) {
      const int a = down.readers[reader];
      for (int b = 0; b < dy.w * across.taps; ++b) {
        const float* from = dy.row(n, a / down.taps, b / across.taps);
        float* to = dx.row(n, row, across.sources[b]);
        const Vec weight = splat(forward.y_weights[a] * forward.x_weights[b]);
        for (int c = 0; c < dx.c; c += kLanes)
          store(hn::MulAdd(load(from + c), weight, load(to + c)), to + c, dx.c - c);
      }
    }
  });
}

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet {

HWY_EXPORT(resample);
HWY_EXPORT(resample_backward);

void run_tuned(const Resample& kernel, ThreadPool& pool) { HWY_DYNAMIC_DISPATCH(resample)(kernel, pool); }
void run_tuned(const ResampleBackward& kernel, ThreadPool& pool) {
  HWY_DYNAMIC_DISPATCH(resample_backward)(kernel, pool);
}

}  // namespace dusknet
#endif
