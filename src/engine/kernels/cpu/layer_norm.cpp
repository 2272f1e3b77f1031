// Layer norm. A pixel stays in L1 while it is read three times.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/cpu/layer_norm.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {

void layer_norm(const LayerNorm& kernel, ThreadPool& pool) {
  pool.for_ranges(kernel.count(), divide_up(8192, kernel.x.c), [&](size_t begin, size_t end) {
    const View x = kernel.x, y = kernel.y, u = kernel.u;
    const float *gamma = kernel.gamma, *beta = kernel.beta;
    for (int pixel = static_cast<int>(begin); pixel < static_cast<int>(end); ++pixel) {
      const float* from = x.row(pixel);
      const Vec mean = splat(mean_of(x.c, [&](int c) { return load(from + c); }));
      const float variance = mean_of(x.c, [&](int c) {
        const Vec centred = hn::Sub(load(from + c), mean);
        return hn::Mul(centred, centred);
      });
      const float inverse = 1 / std::sqrt(variance + kernel.epsilon);
      for (int c = 0; c < x.c; c += kLanes) {
        const Vec normal = hn::Mul(hn::Sub(load(from + c), mean), splat(inverse));
        store(hn::MulAdd(normal, load(gamma + c), load(beta + c)), y.row(pixel) + c, x.c - c);
        if (u) store(normal, u.row(pixel) + c, x.c - c);
      }
      if (u) kernel.inverse_deviations[pixel] = inverse;
    }
  });
}

void layer_norm_backward(const LayerNormBackward& kernel, ThreadPool& pool) {
  pool.for_ranges(kernel.count(), divide_up(8192, kernel.dx.c), [&](size_t begin, size_t end) {
    const Sink dx = kernel.dx;
    for (int pixel = static_cast<int>(begin); pixel < static_cast<int>(end); ++pixel) {
      const float *u = kernel.forward.u.row(pixel), *dy = kernel.dy.row(pixel), *gamma = kernel.forward.gamma;
      const auto g = [&](int c) { return hn::Mul(load(gamma + c), load(dy + c)); };
      const Vec mean = splat(mean_of(dx.c, g)), inverse = splat(kernel.forward.inverse_deviations[pixel]);
      const Vec slope = splat(mean_of(dx.c, [&](int c) { return hn::Mul(g(c), load(u + c)); }));
      for (int c = 0; c < dx.c; c += kLanes) {
        const Vec own = hn::Mul(hn::NegMulAdd(load(u + c), slope, hn::Sub(g(c), mean)), inverse);
        store(dx.add ? hn::Add(own, load(dx.row(pixel) + c)) : own, dx.row(pixel) + c, dx.c - c);
      }
    }
  });
}

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet {

HWY_EXPORT(layer_norm);
HWY_EXPORT(layer_norm_backward);

void run_tuned(const LayerNorm& kernel, ThreadPool& pool) { HWY_DYNAMIC_DISPATCH(layer_norm)(kernel, pool); }
void run_tuned(const LayerNormBackward& kernel, ThreadPool& pool) {
  HWY_DYNAMIC_DISPATCH(layer_norm_backward)(kernel, pool);
}

}  // namespace dusknet
#endif
