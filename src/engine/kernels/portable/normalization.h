// The way from a layer's sums z to its output y = activation(gamma * (z - mean) / deviation + beta), and back.
#pragma once

#include "engine/core/tensor.h"
#include "engine/kernels/portable/activation.h"

namespace dusknet {

DUSK_PORTABLE inline float inverse_deviation(float variance) { return 1 / std::sqrt(variance + 1e-5F); }

// y = epilogue(z). They may be the same tensor.
struct Activate {
  View z, y;
  Epilogue epilogue;

  size_t count() const { return y.count(); }
  DUSK_PORTABLE void operator()(size_t i) const { y[i] = epilogue(z[i], static_cast<int>(i % y.c)); }
};

// Per channel, with the number of pixels as divisor.
struct Moments {
  View z;
  float *mean, *variance;

  size_t count() const { return z.c; }
  DUSK_PORTABLE void operator()(size_t c) const {
    double sum = 0, squares = 0;
    for (int pixel = 0; pixel < z.pixels(); ++pixel) {
      const double value = static_cast<double>(z.row(pixel)[c]) - z.data[c];
      sum += value;
      squares += value * value;
    }
    put(c, sum, squares);
  }
  // The sums are of z less its first pixel, which avoids cancellation.
  DUSK_PORTABLE void put(size_t c, double sum, double squares) const {
    const double offset = sum / z.pixels();
    mean[c] = static_cast<float>(z.data[c] + offset);
    variance[c] = static_cast<float>(greater(squares / z.pixels() - offset * offset, 0.0));
  }
};

// Moves the rolling statistics towards a batch's, with the variance made unbiased. A rate of 1 forgets them exactly.
struct RollMoments {
  int channels, pixels;
  float rate;
  const float *mean, *variance;
  float *rolling_mean, *rolling_variance;

  size_t count() const { return channels; }
  DUSK_PORTABLE void operator()(size_t c) const {
    const float unbiased = variance[c] * static_cast<float>(pixels) / static_cast<float>(greater(pixels - 1, 1));
    rolling_mean[c] = (1 - rate) * rolling_mean[c] + rate * mean[c];
    rolling_variance[c] = (1 - rate) * rolling_variance[c] + rate * unbiased;
  }
};

// Batch norm as a Epilogue's scale and shift.
struct FoldNorm {
  int channels;
  const float *gamma, *beta, *mean, *variance;
  float *scale, *shift;

  size_t count() const { return channels; }
  DUSK_PORTABLE void operator()(size_t c) const {
    scale[c] = gamma[c] * inverse_deviation(variance[c]);
    shift[c] = beta[c] - mean[c] * scale[c];
  }
};

// With g = dy * activation', adds sum(g) to d_beta and, under batch norm, sum(g * normalised z) to d_gamma. It also
// finds `slope` and `offset`, the part of dz that comes through the batch's own mean and variance, unless
// they are null.
struct NormGradient {
  View z, dy;
  Epilogue epilogue;
  const float *mean, *variance;  // null without batch norm
  float *d_beta, *d_gamma, *slope, *offset;
  bool finishes = false;  // dy becomes scale * g, which is all of dz where nothing comes through the statistics

  size_t count() const { return z.c; }
  DUSK_PORTABLE void operator()(size_t c) const {
    double sum = 0, centred_sum = 0;
    for (int pixel = 0; pixel < z.pixels(); ++pixel) {
      const float value = z.row(pixel)[c];
      const double g = take(pixel, static_cast<int>(c));
      sum += g;
      if (mean != nullptr) centred_sum += g * (value - mean[c]);
    }
    put(c, sum, centred_sum);
  }
  // Returns g. Once for each cell.
  DUSK_PORTABLE float take(int pixel, int c) const {
    const float g = dy.row(pixel)[c] * derivative(epilogue.activation, epilogue.affine(z.row(pixel)[c], c));
    if (finishes) dy.row(pixel)[c] = epilogue.gain(c) * g;
    return g;
  }
  DUSK_PORTABLE void put(size_t c, double sum, double centred_sum) const {
    d_beta[c] += static_cast<float>(sum);
    if (mean == nullptr) return;
    const double inverse = inverse_deviation(variance[c]), share = -epilogue.scale[c] / static_cast<double>(z.pixels());
    d_gamma[c] += static_cast<float>(centred_sum * inverse);
    if (slope == nullptr) return;
    slope[c] = static_cast<float>(share * centred_sum * inverse * inverse);
    offset[c] = static_cast<float>(share * sum) - slope[c] * mean[c];
  }
};

// dz = scale * dy * activation' + slope * z + offset, the last two under batch norm only. dz may be dy.
struct ActivateBackward {
  View z, dy;
  Sink dz;
  Epilogue epilogue;
  const float* slope = nullptr;
  const float* offset = nullptr;

  size_t count() const { return z.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const int c = static_cast<int>(i % z.c);
    const float direct = epilogue.gain(c) * dy[i] * derivative(epilogue.activation, epilogue.affine(z[i], c));
    dz.put(i, slope != nullptr ? direct + slope[c] * z[i] + offset[c] : direct);
  }
};

}  // namespace dusknet
