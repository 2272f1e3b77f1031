// The kernels that have a form made for the GPU.
#pragma once

#include "engine/kernels/cuda/device.h"

namespace dusknet::cuda {

// From panels to the plain matrix that a GPU multiplies by, [tap][channel][filter], times each filter's scale if given.
struct UnpackFilters {
  FilterShape shape;
  const float *panels, *scale;
  float* matrix;

  size_t count() const { return shape.values(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const int filter = static_cast<int>(i) % shape.count;
    matrix[i] =
        panels[shape.index(filter, 0, static_cast<int>(i) / shape.count)] * (scale != nullptr ? scale[filter] : 1);
  }
};

template <class Body>
void run_tuned(const Body& body, Device& device) {
  device.launch(body);
}

// `matrix` is from UnpackFilters, with the epilogue's scale. Without one, they unpack the filters each time.
void run_tuned(const Convolve& kernel, Device& device, float* matrix = nullptr);
void run_tuned(const ConvolveBackward& kernel, Device& device, float* matrix = nullptr);
void run_tuned(const FilterGradient& kernel, Device& device);
void run_tuned(const Moments& kernel, Device& device);
void run_tuned(const NormGradient& kernel, Device& device);
void run_tuned(const MultiplySum& kernel, Device& device);
void run_tuned(const WindowAverage<float>& kernel, Device& device);

void depthwise(const Convolve& kernel, Device& device);
void depthwise(const ConvolveBackward& kernel, Device& device);
void depthwise(const FilterGradient& kernel, Device& device);

}  // namespace dusknet::cuda
