// Optimiser steps. `gradients` are sums over a batch of images, and are cleared.
#pragma once

#include <cmath>
#include <cstring>

#include "engine/kernels/portable/convolution.h"

namespace dusknet {

struct SgdUpdate {
  size_t size;
  float *values, *gradients, *velocity;
  float rate, momentum, decay, batch;
  const float* clip;  // a factor on the gradients

  size_t count() const { return size; }
  DUSK_PORTABLE void operator()(size_t i) const {
    velocity[i] = momentum * velocity[i] + gradients[i] * (*clip / batch) + decay * values[i];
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
  const float* clip;

  size_t count() const { return size; }
  DUSK_PORTABLE void operator()(size_t i) const {
    const float gradient = gradients[i] * *clip + decay * batch * values[i];
    first[i] = beta1 * first[i] + (1 - beta1) * gradient;
    second[i] = beta2 * second[i] + (1 - beta2) * gradient * gradient;
    values[i] -= rate * first[i] * first_correction / (std::sqrt(second[i] * second_correction) + epsilon);
    gradients[i] = 0;
  }
};

// Adam on the mean gradient, with the decay kept out of the moments.
struct AdamWUpdate : AdamUpdate {
  DUSK_PORTABLE void operator()(size_t i) const {
    const float gradient = gradients[i] * (*clip / batch);
    first[i] = beta1 * first[i] + (1 - beta1) * gradient;
    second[i] = beta2 * second[i] + (1 - beta2) * gradient * gradient;
    values[i] -=
        rate * (decay * values[i] + first[i] * first_correction / (std::sqrt(second[i] * second_correction) + epsilon));
    gradients[i] = 0;
  }
};

// From [panel][channel][kPanel] to a row for each channel. An element is one panel's part of a row.
struct TransposeFilters {
  float* filters;
  View to;
  bool clears;

  size_t count() const { return to.count() / kPanel; }
  DUSK_PORTABLE void operator()(size_t i) const {
    const int panel = static_cast<int>(i) / to.n, channel = static_cast<int>(i) % to.n;
    float* from = filters + i * kPanel;
    memcpy(to.row(channel) + static_cast<size_t>(panel) * kPanel, from, kPanel * sizeof(float));
    if (clears) memset(from, 0, kPanel * sizeof(float));
  }
};

// The gradients' norm is found in two stages of a fixed order, so that it repeats on any number of threads.
struct SumSquares {
  static constexpr size_t kParts = 1024;
  size_t size;
  const float* values;
  float* parts;

  size_t count() const { return kParts; }
  DUSK_PORTABLE void operator()(size_t part) const {
    float sum = 0;
    for (size_t i = size * part / kParts; i < size * (part + 1) / kParts; ++i) sum += values[i] * values[i];
    parts[part] = sum;
  }
};

// factor = min(1, most / norm)
struct ClipFactor {
  const float* parts;
  float most;
  float* factor;

  size_t count() const { return 1; }
  DUSK_PORTABLE void operator()(size_t /*i*/) const {
    float sum = 0;
    for (size_t part = 0; part < SumSquares::kParts; ++part) sum += parts[part];
    *factor = most / greater(std::sqrt(sum), most);
  }
};

struct MovingAverage {
  size_t size;
  const float* values;
  float* average;
  float rate;

  size_t count() const { return size; }
  DUSK_PORTABLE void operator()(size_t i) const { average[i] += rate * (values[i] - average[i]); }
};

}  // namespace dusknet
