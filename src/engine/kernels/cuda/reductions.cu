// The kernels that sum over pixels, whose portable forms would leave most of a GPU idle.

#include "engine/kernels/cuda/column_sums.h"
#include "engine/kernels/cuda/tuned.h"

namespace dusknet::cuda {
namespace {

struct MomentTable : Moments {
  DUSK_PORTABLE Pair cell(int pixel, int c) const {
    const float value = z.row(pixel)[c] - z.data[c];
    return {value, value * value};
  }
};

struct NormGradientTable : NormGradient {
  DUSK_PORTABLE Pair cell(int pixel, int c) const {
    const float value = z.row(pixel)[c], g = take(pixel, c);
    return {g, mean != nullptr ? g * (value - mean[c]) : 0};
  }
};

// In these two, a column is one channel of one image.
struct ProductTable : MultiplySum {
  DUSK_PORTABLE Pair cell(int pixel, int column) const {
    const Cell at{column / a.c, column % a.c, pixel / a.w, pixel % a.w};
    return {a[at] * b[at], 0};
  }
  DUSK_PORTABLE void put(int column, double sum, double /*unused*/) const {
    to.put(to.cell(column), static_cast<float>(sum));
  }
};

struct AverageTable : WindowAverage<float> {
  DUSK_PORTABLE Pair cell(int tap, int column) const {
    const Cell at{column / x.c, column % x.c, index.y.sources[tap / index.x.taps], index.x.sources[tap % index.x.taps]};
    return {(at.y | at.x) < 0 ? 0 : x[at], 0};
  }
  DUSK_PORTABLE void put(int column, double sum, double /*unused*/) const {
    y[y.cell(column)] = static_cast<float>(sum * scale / divisor<double>(index, y.cell(column)));
  }
};

}  // namespace

void run_tuned(const Moments& kernel, Device& device) {
  sum_columns(MomentTable{kernel}, kernel.z.pixels(), kernel.z.c, device);
}

void run_tuned(const NormGradient& kernel, Device& device) {
  sum_columns(NormGradientTable{kernel}, kernel.z.pixels(), kernel.z.c, device);
}

void run_tuned(const MultiplySum& kernel, Device& device) {
  const Shape a = kernel.a, to = kernel.to;
  if (to != Shape{a.n, a.c, 1, 1}) return device.launch(kernel);
  sum_columns(ProductTable{kernel}, a.h * a.w, a.n * a.c, device);
}

void run_tuned(const WindowAverage<float>& kernel, Device& device) {
  const Shape x = kernel.x, y = kernel.y;
  const WindowIndex& index = kernel.index;
  const bool global =
      y == Shape{x.n, x.c, 1, 1} && index.c.taps == 1 && index.y.taps == x.h && index.x.taps == x.w && x.h * x.w > 1;
  if (!global) return device.launch(kernel);
  sum_columns(AverageTable{kernel}, x.h * x.w, x.n * x.c, device);
}

}  // namespace dusknet::cuda
