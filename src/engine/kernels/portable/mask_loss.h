// Cross-entropy for each pixel, against a mask of class numbers.
#pragma once

#include <cmath>

#include "dusknet/results.h"
#include "engine/core/tensor.h"
#include "engine/kernels/portable/costs.h"

namespace dusknet {

// What a network's last values have been through. The loss undoes that, and works on logits.
enum class Squashing { none, logistic, softmax };

// A lone channel says "class 1" above this, whatever its activation. Its logit competes with a 0 for class 0.
constexpr float kMaskThreshold = 0.5F;

// One element is a pixel. With z as its logits, cost = log(sum(e^z)) - z[class], and dz = softmax(z) - one_hot(class).
struct MaskLoss {
  View x, dy;  // dy, if there is one, is added
  Squashing squashing;
  const std::uint8_t* classes;
  float scale;  // an image's loss is this times the mean over its pixels
  Sink dx;
  Costs* costs;

  size_t count() const { return x.pixels(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const int pixel = static_cast<int>(i), first_class = x.c == 1 ? 1 : 0, truth = classes[i];
    const float* values = x.row(pixel);
    const float share = truth == kIgnoredPixel ? 0 : 1 / static_cast<float>(x.h * x.w);
    float largest = x.c == 1 ? 0 : -INFINITY, true_logit = 0;
    for (int c = 0; c < x.c; ++c) largest = greater(largest, logit(values[c]));
    float sum = x.c == 1 ? std::exp(-largest) : 0;
    for (int c = 0; c < x.c; ++c) sum += std::exp(logit(values[c]) - largest);
    for (int c = 0; c < x.c; ++c) {
      const float z = logit(values[c]), wanted = c + first_class == truth ? 1 : 0;
      true_logit += wanted * z;
      const float dz = scale * share * (std::exp(z - largest) / sum - wanted);
      dx.put(i * x.c + c, dz / slope(values[c]) + (dy ? dy.row(pixel)[c] : 0));
    }
    costs[i] = {.classes = share * (largest + std::log(sum) - true_logit)};
  }

  // Short of where a float would round to 0 or 1.
  DUSK_PORTABLE static float probability(float value) { return clamped(value, 1e-20F, 1 - 1e-6F); }
  DUSK_PORTABLE float logit(float value) const {
    if (squashing == Squashing::none) return x.c == 1 ? value - kMaskThreshold : value;
    const float p = probability(value);
    return std::log(squashing == Squashing::logistic ? p / (1 - p) : p);
  }
  // Of a value against its logit.
  DUSK_PORTABLE float slope(float value) const {
    if (squashing == Squashing::none) return 1;
    const float p = probability(value);
    return squashing == Squashing::logistic ? p * (1 - p) : p;
  }
};

}  // namespace dusknet
