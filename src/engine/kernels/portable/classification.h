// Softmax, and the classifiers' losses. Samples are flattened channels first.
#pragma once

#include <cmath>

#include "engine/core/tensor.h"
#include "engine/kernels/portable/costs.h"

namespace dusknet {

// One element is one group of one sample. y is flat.
struct Softmax {
  View x, y;
  int groups;
  float temperature;

  size_t count() const { return static_cast<size_t>(y.n) * groups; }
  DUSK_PORTABLE void operator()(size_t i) const {
    const int n = static_cast<int>(i / groups), length = y.c / groups, begin = static_cast<int>(i % groups) * length;
    float* out = y.row(n) + begin;
    float largest = -INFINITY, sum = 0;
    for (int j = 0; j < length; ++j) {
      out[j] = x.c == y.c ? x.row(n)[begin + j] : x[x.flat_cell(n, begin + j)];
      largest = greater(largest, out[j]);
    }
    for (int j = 0; j < length; ++j) {
      out[j] = std::exp((out[j] - largest) / temperature);
      sum += out[j];
    }
    for (int j = 0; j < length; ++j) out[j] /= sum;
  }
};

// dx = p * (dy - sum(p * dy)) / temperature, within each group.
struct SoftmaxBackward {
  View p, dy;
  Sink dx;
  int groups;
  float temperature;

  size_t count() const { return static_cast<size_t>(p.n) * groups; }
  DUSK_PORTABLE void operator()(size_t i) const {
    const int n = static_cast<int>(i / groups), length = p.c / groups, begin = static_cast<int>(i % groups) * length;
    float mean = 0;
    for (int j = begin; j < begin + length; ++j) mean += p.row(n)[j] * dy.row(n)[j];
    for (int j = begin; j < begin + length; ++j)
      dx.put(dx.flat_cell(n, j), p.row(n)[j] * (dy.row(n)[j] - mean) / temperature);
  }
};

enum class ClassLossKind { sse, masked, smooth, l1, cross_entropy };

// dx = scale * (the loss's gradient at p) + dy, and each value's share of the reported cost. As in Darknet, the
// cross-entropy's gradient is taken at the softmax's input, whatever its temperature.
struct ClassLoss {
  static constexpr float kMasked = -1234;

  ClassLossKind kind;
  float scale;
  View p, dy;
  const float* targets;
  Sink dx;
  Costs* costs;

  size_t count() const { return p.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const int n = static_cast<int>(i / p.per_sample()), flat = static_cast<int>(i % p.per_sample());
    const Cell at = p.flat_cell(n, flat);
    const bool counts = kind != ClassLossKind::masked || targets[i] != kMasked;
    const float error = counts ? p[at] - targets[i] : 0, size = std::fabs(error);
    float gradient = error, cost = error * error;
    if (kind == ClassLossKind::cross_entropy) {
      cost = -targets[i] * std::log(greater(p[at], 1e-37F));  // p may have underflowed
    } else if (kind == ClassLossKind::l1 || (kind == ClassLossKind::smooth && size >= 1)) {
      gradient = error > 0 ? 1 : -1;
      cost = kind == ClassLossKind::l1 ? size : 2 * size - 1;
    }
    costs[i] = {0, 0, cost};
    dx.put(dx.flat_cell(n, flat), scale * gradient + (dy ? dy[at] : 0));
  }
};

}  // namespace dusknet
