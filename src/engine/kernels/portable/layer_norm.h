// Normalisation over each pixel's channels: y = gamma * u + beta, where u = (x - mean) / sqrt(variance + epsilon).
#pragma once

#include <cmath>

#include "engine/core/tensor.h"

namespace dusknet {

// One element is a pixel.
struct LayerNorm {
  View x, y;
  const float *gamma, *beta;
  float epsilon;
  View u = {};                          // these two are kept for backward, where they are given
  float* inverse_deviations = nullptr;  // per pixel

  size_t count() const { return x.pixels(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const int pixel = static_cast<int>(i);
    const float* from = x.row(pixel);
    float mean = 0, squares = 0;
    for (int c = 0; c < x.c; ++c) mean += from[c];
    mean /= static_cast<float>(x.c);
    for (int c = 0; c < x.c; ++c) squares += (from[c] - mean) * (from[c] - mean);
    const float inverse = 1 / std::sqrt(squares / static_cast<float>(x.c) + epsilon);
    for (int c = 0; c < x.c; ++c) {
      const float normal = (from[c] - mean) * inverse;
      y.row(pixel)[c] = gamma[c] * normal + beta[c];
      if (u) u.row(pixel)[c] = normal;
    }
    if (u) inverse_deviations[i] = inverse;
  }
};

// With g = gamma * dy,  dx = (g - mean(g) - u mean(g u)) / deviation.
struct LayerNormBackward {
  LayerNorm forward;
  View dy;
  Sink dx;

  size_t count() const { return forward.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const int pixel = static_cast<int>(i);
    const float *u = forward.u.row(pixel), *gradient = dy.row(pixel), share = 1 / static_cast<float>(dx.c);
    float mean = 0, slope = 0;
    for (int c = 0; c < dx.c; ++c) {
      mean += share * forward.gamma[c] * gradient[c];
      slope += share * forward.gamma[c] * gradient[c] * u[c];
    }
    for (int c = 0; c < dx.c; ++c) {
      const float own = (forward.gamma[c] * gradient[c] - mean - u[c] * slope) * forward.inverse_deviations[i];
      dx.row(pixel)[c] = dx.add ? dx.row(pixel)[c] + own : own;
    }
  }
};

}  // namespace dusknet
