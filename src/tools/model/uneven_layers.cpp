// One scale rounds all the channels of a window, so the error of a sum is in proportion to |x| |w|, whereas the sum is
// made of the products of each channel's own x and w. With s(c) and w(c) as their mean squares in channel c,
//   error / error of an even layer = sqrt(mean(s) mean(w) / mean(s w))
// That is large where some channels are small and their weights large, or the other way about. A channel's scale comes
// from the weights before it far more than from the picture, so a small patch of noise is enough to find it.
#include "tools/model/uneven_layers.h"

#include <algorithm>

#include "engine/core/random.h"
#include "engine/network/runner.h"

namespace dusknet {
namespace {

double unevenness(const std::vector<double>& inputs, const std::vector<double>& weights) {
  double all_inputs = 0, all_weights = 0, products = 0;
  for (size_t c = 0; c < inputs.size(); ++c) {
    all_inputs += inputs[c];
    all_weights += weights[c];
    products += inputs[c] * weights[c];
  }
  return std::sqrt(all_inputs * all_weights / (static_cast<double>(inputs.size()) * products + 1e-300));
}

double forward_unevenness(const View& x, const FilterShape& shape, const float* weights, const float* gains) {
  std::vector<double> inputs(shape.channels), filters(shape.channels);
  for (int pixel = 0; pixel < x.pixels(); ++pixel) {
    for (int c = 0; c < x.c; ++c) inputs[c] += 1.0 * x.row(pixel)[c] * x.row(pixel)[c];
  }
  for (int first = 0; first < shape.count; first += kPanel) {
    for (int k = 0; k < shape.depth(); ++k) {
      const float* panel = weights + shape.index(first) + static_cast<size_t>(k) * kPanel;
      float squares = 0;
      for (int f = 0; f < kPanel; ++f) squares += panel[f] * panel[f] * gains[first + f];
      filters[k % shape.channels] += squares;
    }
  }
  return unevenness(inputs, filters);
}

// The input gradient sums over filters, and each one's gradient comes to it through the gain.
double backward_unevenness(const FilterShape& shape, const float* weights, const float* gains) {
  std::vector<double> filters(shape.count);
  for (int f = 0; f < shape.count; ++f) {
    const float* weight = weights + shape.index(f);
    for (int k = 0; k < shape.depth(); ++k, weight += kPanel) filters[f] += 1.0 * *weight * *weight;
  }
  return unevenness({gains, gains + shape.count}, filters);
}

// The square of what batch norm multiplies each filter's sums by.
std::vector<float> squared_gains(const Weights& weights, int filters) {
  std::vector<float> gains(round_up(filters, kPanel));
  for (int f = 0; f < filters; ++f) {
    const float gain = weights.gamma != nullptr ? weights.gamma[f] * inverse_deviation(weights.variance[f]) : 1;
    gains[f] = gain * gain;
  }
  return gains;
}

}  // namespace

void keep_uneven_layers_exact(Parameters& parameters, bool for_training) {
  constexpr double kMostUnevenness = 5, kMostInGradients = 10;  // which are noisy anyway
  constexpr int kSide = 64;
  const Blueprint& blueprint = parameters.blueprint();
  if (!parameters.backend().int16()) return;
  const Shape patch{.n = 1, .c = blueprint.input().c, .h = kSide, .w = kSide};
  const Shape input = blueprint.fits(patch) ? patch : blueprint.input();
  std::vector<float> values(input.count());
  Random random(0, 0, 0, Purpose::synthetic);
  for (float& value : values) value = random.uniform(0, 1);
  Runner network(parameters, {.keep_all = true, .exact = true});
  network.resize(input);
  network.set_input(values);
  network.forward();
  for (int layer = 0; layer < blueprint.size(); ++layer) {
    const FilterShape shape = blueprint.weights(layer).filters;
    if (!std::holds_alternative<ConvolutionOptions>(blueprint.layer(layer).options()) || shape.groups > 1) continue;
    const Weights weights = parameters.of_layer(layer, parameters.values());
    const View x = network.copy_output(blueprint.layer(layer).inputs[0], values);
    const std::vector<float> gains = squared_gains(weights, shape.count);
    const bool uneven = forward_unevenness(x, shape, weights.filters, gains.data()) > kMostUnevenness ||
                        (for_training && layer >= blueprint.first_unfrozen() &&
                         backward_unevenness(shape, weights.filters, gains.data()) > kMostInGradients);
    parameters.exact_layers[layer] = uneven ? 1 : 0;
  }
}

}  // namespace dusknet
