// Activation functions and their derivatives, both of the input x.
#pragma once

#include <cmath>

#include "engine/core/portable.h"

namespace dusknet {

enum class Activation {
  linear,
  relu,
  leaky,
  revleaky,
  relie,
  relu6,
  ramp,
  logistic,
  loggy,
  tanh,
  elu,
  selu,
  gelu,
  swish,
  mish,
  hard_mish,
  hardtan,
  lhtan,
  plse,
  stair,
  hard_sigmoid,
  hard_swish,
  exact_gelu,
  count
};

constexpr float kSeluScale = 1.0507F, kSeluAlpha = 1.6732F;
constexpr float kGeluLinear = 0.797885F, kGeluCubic = 0.035677F;
constexpr float kNormalPeak = 0.39894228F;  // 1 / sqrt(2 pi)

// The commonest activations are max(x, slope * x). For the others this is negative.
DUSK_PORTABLE constexpr float slope_below_zero(Activation activation) {
  switch (activation) {
    case Activation::linear: return 1;
    case Activation::relu: return 0;
    case Activation::leaky:
    case Activation::revleaky: return 0.1F;
    case Activation::relie: return 0.01F;
    default: return -1;
  }
}

DUSK_PORTABLE inline float logistic(float x) { return 1 / (1 + std::exp(-x)); }
DUSK_PORTABLE inline float softplus(float x) { return x > 20 ? x : std::log1p(std::exp(x)); }
DUSK_PORTABLE inline float gelu_gate(float x) { return std::tanh(x * (kGeluLinear + kGeluCubic * x * x)); }
DUSK_PORTABLE inline float normal_below(float x) { return std::erfc(-0.70710678F * x) / 2; }
DUSK_PORTABLE inline bool on_stair_rise(float x) { return std::fmod(std::floor(x), 2.0F) != 0; }

// x between the bounds, and `slope` times as steep outside them.
DUSK_PORTABLE inline float soft_clamped(float x, float low, float high, float slope) {
  const float inside = clamped(x, low, high);
  return inside + slope * (x - inside);
}

DUSK_PORTABLE inline float activate(Activation activation, float x) {
  switch (activation) {
    case Activation::relu6: return clamped(x, 0.0F, 6.0F);
    case Activation::ramp: return greater(x, 0.0F) + 0.1F * x;
    case Activation::logistic: return logistic(x);
    case Activation::loggy: return std::tanh(x / 2);
    case Activation::tanh: return std::tanh(x);
    case Activation::elu: return x >= 0 ? x : std::expm1(x);
    case Activation::selu: return kSeluScale * (x >= 0 ? x : kSeluAlpha * std::expm1(x));
    case Activation::gelu: return x * (1 + gelu_gate(x)) / 2;
    case Activation::exact_gelu: return x * normal_below(x);
    case Activation::swish: return x * logistic(x);
    case Activation::mish: return x * std::tanh(softplus(x));
    case Activation::hard_mish: return x * clamped(x / 2 + 1, 0.0F, 1.0F);
    case Activation::hardtan: return clamped(x, -1.0F, 1.0F);
    case Activation::lhtan: return soft_clamped(x, 0, 1, 0.001F);
    case Activation::plse: return soft_clamped(x / 8 + 0.5F, 0, 1, 0.08F);
    case Activation::stair: return std::floor(x / 2) + (on_stair_rise(x) ? x - std::floor(x) : 0);
    case Activation::hard_sigmoid: return clamped(x / 6 + 0.5F, 0.0F, 1.0F);
    case Activation::hard_swish: return x * clamped(x / 6 + 0.5F, 0.0F, 1.0F);
    default: return x > 0 ? x : slope_below_zero(activation) * x;
  }
}

DUSK_PORTABLE inline float derivative(Activation activation, float x) {
  switch (activation) {
    case Activation::relu6: return x > 0 && x < 6 ? 1 : 0;
    case Activation::ramp: return x > 0 ? 1.1F : 0.1F;
    case Activation::logistic: return logistic(x) * logistic(-x);
    case Activation::loggy: return 2 * logistic(x) * logistic(-x);
    case Activation::tanh: return 4 * logistic(2 * x) * logistic(-2 * x);
    case Activation::elu: return x >= 0 ? 1 : std::exp(x);
    case Activation::selu: return kSeluScale * (x >= 0 ? 1 : kSeluAlpha * std::exp(x));
    case Activation::gelu: {
      const float gate = gelu_gate(x);
      return (1 + gate + x * (kGeluLinear + 3 * kGeluCubic * x * x) * (1 - gate * gate)) / 2;
    }
    case Activation::exact_gelu: return normal_below(x) + x * kNormalPeak * std::exp(-x * x / 2);
    case Activation::swish: return logistic(x) * (1 + x * logistic(-x));
    case Activation::mish: {
      const float gate = std::tanh(softplus(x));
      return gate + x * (1 - gate * gate) * logistic(x);
    }
    case Activation::hard_mish: return x > 0 ? 1 : x > -2 ? x + 1 : 0;
    case Activation::hardtan: return x > -1 && x < 1 ? 1 : 0;
    case Activation::lhtan: return x > 0 && x < 1 ? 1 : 0.001F;
    case Activation::plse: return x < -4 || x > 4 ? 0.01F : 0.125F;
    case Activation::stair: return on_stair_rise(x) ? 1 : 0;
    case Activation::hard_sigmoid: return std::fabs(x) < 3 ? 1.0F / 6 : 0;
    case Activation::hard_swish: return std::fabs(x) < 3 ? x / 3 + 0.5F : clamped(x, 0.0F, 1.0F);
    default: return x > 0 ? 1 : slope_below_zero(activation);
  }
}

// activation(z * scale[c] + shift[c]): bias, batch norm and activation in one step. A null array is left out.
struct Epilogue {
  Activation activation = Activation::linear;
  const float* scale = nullptr;
  const float* shift = nullptr;

  DUSK_PORTABLE float gain(int c) const { return scale != nullptr ? scale[c] : 1; }
  DUSK_PORTABLE float affine(float z, int c) const { return z * gain(c) + (shift != nullptr ? shift[c] : 0); }
  DUSK_PORTABLE float operator()(float z, int c) const { return activate(activation, affine(z, c)); }
};

}  // namespace dusknet
