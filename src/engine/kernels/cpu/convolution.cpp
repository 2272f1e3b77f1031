// Chooses a convolution's algorithm, from its shapes alone.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/cpu/convolution.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/cpu/convolution-inl.h"

#if HWY_TARGET == HWY_AVX3
namespace dusknet::N_AVX2 {
void convolve(const Convolve& kernel, ThreadPool& pool);
}
#endif

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {
namespace {

template <class Body>
void choose(const Body& kernel, Shape output, ThreadPool& pool) {
  if (kernel.geometry.filters.depthwise()) {
    depthwise(kernel, pool);
  } else if (kernel.geometry.suits_winograd(output)) {
    winograd(kernel, pool);
  } else {
    direct(kernel, pool);
  }
}

}  // namespace

void activate_stored(const Convolve& kernel, int first, int count) {
  if (is_fused(kernel.epilogue.activation)) return;
  const AnyActivation activation{kernel.epilogue.activation};
  const View y = kernel.y, residual = kernel.residual;
  for (int pixel = first; pixel < first + count; ++pixel) {
    for (int c = 0; c < y.c; c += kLanes) {
      const Vec value = activation(load(y.row(pixel) + c));
      store(residual ? hn::Add(value, load(residual.row(pixel) + c)) : value, y.row(pixel) + c, y.c - c);
    }
  }
}

void convolve(const Convolve& kernel, ThreadPool& pool) {
#if HWY_TARGET == HWY_AVX3 && (HWY_TARGETS & HWY_AVX2)
  // Half-empty vectors cost more than full ones of half the width, and the results are the same.
  if (kernel.y.c <= kLanes / 2) return N_AVX2::convolve(kernel, pool);
#endif
  if (is_first_layer(kernel)) return first_layer(kernel, pool);
  if constexpr (kHasInt16) {
    const Int16Filters layout{.shape = kernel.geometry.filters, .winograd = kernel.geometry.suits_winograd(kernel.y)};
    if (kernel.may_round && (layout.winograd ? repays_rounding_tiles(layout.shape, kernel.y)
                                             : repays_rounding(layout.shape, kernel.y.pixels()))) {
      ConvolveInt16 rounded{.convolve = kernel, .layout = layout};
      rounded.convolve.weights = rounded_filters(layout, kernel.weights, pool);
      return layout.winograd ? winograd(rounded, pool) : direct(rounded, pool);
    }
  }
  choose(kernel, kernel.y, pool);
}
void convolve_backward(const ConvolveBackward& kernel, ThreadPool& pool) { choose(kernel, kernel.dy, pool); }
void filter_gradient(const FilterGradient& kernel, ThreadPool& pool) {
  if constexpr (kHasInt16) {
    if (kernel.may_round && !kernel.geometry.suits_winograd(kernel.dy) &&
        repays_rounding(kernel.geometry.filters, kernel.dy.pixels()))
      return direct_int16(kernel, pool);
  }
  choose(kernel, kernel.dy, pool);
}

#if DUSK_HAS_INT16
bool has_int16() { return true; }
void convolve_int16(const ConvolveInt16& kernel, ThreadPool& pool) {
  if (kernel.layout.winograd) return winograd(kernel, pool);
  direct(kernel, pool);
}
void pack_int16(const PackInt16& kernel, ThreadPool& pool) { round_filters(kernel, pool); }
#else
bool has_int16() { return false; }
void convolve_int16(const ConvolveInt16& kernel, ThreadPool& pool) { run_portable(kernel, pool); }
void pack_int16(const PackInt16& kernel, ThreadPool& pool) { run_portable(kernel, pool); }
#endif

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet {

HWY_EXPORT(convolve);
HWY_EXPORT(convolve_backward);
HWY_EXPORT(filter_gradient);
HWY_EXPORT(has_int16);
HWY_EXPORT(convolve_int16);
HWY_EXPORT(pack_int16);

bool int16_is_faster() { return HWY_DYNAMIC_DISPATCH(has_int16)(); }
void run_tuned(const ConvolveInt16& kernel, ThreadPool& pool) { HWY_DYNAMIC_DISPATCH(convolve_int16)(kernel, pool); }
void run_tuned(const PackInt16& kernel, ThreadPool& pool) { HWY_DYNAMIC_DISPATCH(pack_int16)(kernel, pool); }

void run_tuned(const Convolve& kernel, ThreadPool& pool) { HWY_DYNAMIC_DISPATCH(convolve)(kernel, pool); }
void run_tuned(const ConvolveBackward& kernel, ThreadPool& pool) {
  HWY_DYNAMIC_DISPATCH(convolve_backward)(kernel, pool);
}
void run_tuned(const FilterGradient& kernel, ThreadPool& pool) { HWY_DYNAMIC_DISPATCH(filter_gradient)(kernel, pool); }

}  // namespace dusknet
#endif
