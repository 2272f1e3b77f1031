// A number with its derivatives by a box's x, y, width and height, so that a formula yields its own gradient.
#pragma once

#include <cmath>

#include "engine/core/portable.h"

namespace dusknet {

struct Dual {
  static constexpr int kInputs = 4;
  float value = 0, slopes[kInputs] = {};

  DUSK_PORTABLE Dual(float constant) : value(constant) {}
  // The chain rule, for a function of a and b with these partial derivatives.
  DUSK_PORTABLE Dual(float result, const Dual& a, float by_a, const Dual& b, float by_b) : value(result) {
    for (int i = 0; i < kInputs; ++i) slopes[i] = by_a * a.slopes[i] + by_b * b.slopes[i];
  }

  DUSK_PORTABLE static Dual input(int index, float value) {
    Dual result(value);
    result.slopes[index] = 1;
    return result;
  }
};

DUSK_PORTABLE inline bool operator<(const Dual& a, const Dual& b) { return a.value < b.value; }
DUSK_PORTABLE inline Dual operator+(const Dual& a, const Dual& b) { return {a.value + b.value, a, 1, b, 1}; }
DUSK_PORTABLE inline Dual operator-(const Dual& a, const Dual& b) { return {a.value - b.value, a, 1, b, -1}; }
DUSK_PORTABLE inline Dual operator*(const Dual& a, const Dual& b) {
  return {a.value * b.value, a, b.value, b, a.value};
}
DUSK_PORTABLE inline Dual operator/(const Dual& a, const Dual& b) {
  return {a.value / b.value, a, 1 / b.value, b, -a.value / b.value / b.value};
}
DUSK_PORTABLE inline Dual arctangent(const Dual& a) {
  return {std::atan(a.value), a, 1 / (1 + a.value * a.value), a, 0};
}

}  // namespace dusknet
