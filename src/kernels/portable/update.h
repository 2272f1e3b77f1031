// Optimiser steps. `gradients` are sums over a batch of images, and are cleared.
#pragma once

#include <cmath>

#include "core/portable.h"

namespace dusknet {

struct SgdUpdate {
  size_t size;
  float *values, *gradients, *velocity;
  float rate, momentum, decay, batch;

  size_t count() const { return size; }
  DUSK_PORTABLE void operator()(size_t i) const {
    velocity[i] = momentum * velocity[i] + gradients[i] * (1 / batch) + decay * values[i];
    values[i] -= rate * velocity[i];
    gradients[i] = 0;
  }
};

// As in Darknet, the moments are of the summed gradient, so epsilon is in effect divided by the batch.
struct AdamUpdate {
  size_t size;
  float *values, *gradients, *first, *second;
  float rate, beta1, beta2, epsilon, decay, batch;
  float first_correction, second_correction;  // 1 / (1 - beta^step)

  size_t count() const { return size; }
  DUSK_PORTABLE void operator()(size_t i) const {
    const float gradient = gradients[i] + decay * batch * values[i];
    first[i] = beta1 * first[i] + (1 - beta1) * gradient;
    second[i] = beta2 * second[i] + (1 - beta2) * gradient * gradient;
    values[i] -= rate * first[i] * first_correction / (std::sqrt(second[i] * second_correction) + epsilon);
    gradients[i] = 0;
  }
};

}  // namespace dusknet
