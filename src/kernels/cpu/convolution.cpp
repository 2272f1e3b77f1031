// Chooses a convolution's algorithm, from its shapes alone.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/convolution.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/convolution-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {
namespace {

// Winograd's transforms pay off once there are enough channels, filters and pixels to share them.
bool suits_winograd(const ConvolutionGeometry& geometry, Shape output) {
  const auto suits = [](const Axis& axis) { return axis.size == 3 && axis.stride == 1 && axis.dilation == 1; };
  const FilterShape& filters = geometry.filters;
  return suits(geometry.y) && suits(geometry.x) && filters.groups == 1 && filters.channels >= 16 &&
         filters.count >= 16 && output.h >= 3 && output.w >= 3 && output.pixels() >= 36;
}

template <class Body>
void choose(const Body& kernel, Shape output, ThreadPool& pool) {
  if (kernel.geometry.filters.depthwise()) {
    depthwise(kernel, pool);
  } else if (suits_winograd(kernel.geometry, output)) {
    winograd(kernel, pool);
  } else {
    direct(kernel, pool);
  }
}

}  // namespace

void convolve(const Convolve& kernel, ThreadPool& pool) { choose(kernel, kernel.y, pool); }
void convolve_backward(const ConvolveBackward& kernel, ThreadPool& pool) { choose(kernel, kernel.dy, pool); }
void filter_gradient(const FilterGradient& kernel, ThreadPool& pool) { choose(kernel, kernel.dy, pool); }

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet {

HWY_EXPORT(convolve);
HWY_EXPORT(convolve_backward);
HWY_EXPORT(filter_gradient);

void run_tuned(const Convolve& kernel, ThreadPool& pool) { HWY_DYNAMIC_DISPATCH(convolve)(kernel, pool); }
void run_tuned(const ConvolveBackward& kernel, ThreadPool& pool) {
  HWY_DYNAMIC_DISPATCH(convolve_backward)(kernel, pool);
}
void run_tuned(const FilterGradient& kernel, ThreadPool& pool) { HWY_DYNAMIC_DISPATCH(filter_gradient)(kernel, pool); }

}  // namespace dusknet
#endif
