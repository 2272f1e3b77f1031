// What code that runs on both host and device may use.
#pragma once

#include <cstddef>

#ifdef __CUDACC__
#define DUSK_PORTABLE __host__ __device__
#else
#define DUSK_PORTABLE
#endif

namespace dusknet {

using std::size_t;

template <class T>
DUSK_PORTABLE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
DUSK_PORTABLE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

// NaN passes through.
template <class T>
DUSK_PORTABLE constexpr T clamped(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

template <class T>
DUSK_PORTABLE constexpr T divide_up(T value, T step) {
  return (value + step - 1) / step;
}

template <class T>
DUSK_PORTABLE constexpr T round_up(T value, T step) {
  return divide_up(value, step) * step;
}

}  // namespace dusknet
