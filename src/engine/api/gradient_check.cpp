// The public check of a user's gradients. The objective is the loss, or else the sum of the output times random
// weights. At a kink, such as a maximum's, the slopes to the left and to the right differ, and any gradient between
// them passes.

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "engine/layers/layer.h"

namespace dusknet {
namespace {

constexpr size_t kProbes = 100;  // of each tensor
constexpr double kStep = 2e-3, kTolerance = 2e-3;

struct Objective {
  double value = 0;
  double rounding = 0;  // about how far float32 may have moved it
};

// `objective` reads `values`, which is moved and put back.
void check_tensor(const std::string& name, std::vector<float>& values, const std::vector<float>& gradient,
                  const std::function<Objective()>& objective) {
  require_count(name.c_str(), gradient.size(), values.size());
  const Objective middle = objective();
  const double largest = std::abs(std::ranges::max(gradient, {}, [](float slope) { return std::abs(slope); }));
  Random random(0, 0, 0, Purpose::synthetic);
  for (size_t probe = 0; probe < std::min(values.size(), kProbes); ++probe) {
    const size_t i = values.size() <= kProbes ? probe : random.below(static_cast<int>(values.size()));
    const float own = values[i];
    const double step = kStep * std::max(std::abs(own), 0.5F);
    const auto slope = [&](double direction) {
      values[i] = static_cast<float>(own + direction * step);
      const double rise = objective().value - middle.value;
      return rise / (std::exchange(values[i], own) - own);
    };
    const double left = slope(-1), right = slope(1), room = kTolerance * largest + middle.rounding / step;
    if (std::isfinite(left + right + room) && gradient[i] >= std::min(left, right) - room &&
        gradient[i] <= std::max(left, right) + room)
      continue;
    fail(ErrorKind::training, {},
         "the gradient of {} at value {} is given as {:.5g}, but finite differences give {:.5g}", name, i, gradient[i],
         (left + right) / 2);
  }
}

}  // namespace

void check_gradients(const CustomLayer& layer, const std::vector<Tensor>& inputs, const LossTargets& targets) {
  if (inputs.empty()) fail(ErrorKind::argument, {}, "check_gradients needs an input");
  Random random(1, 0, 0, Purpose::synthetic);
  std::vector<CustomLayer::Shape> shapes(inputs.size());
  std::ranges::transform(inputs, shapes.begin(), [](const Tensor& input) { return sides_of(shape_of(input)); });
  LayerTensors values{.inputs = inputs, .parameters = layer.parameters(shapes), .training = true};
  for (auto& [name, start] : values.parameters) start.values = CustomParameter{.start = start}.starting_values(random);
  const Shape output = shape_of(layer.output_shape(shapes));
  LayerTensors gradients = zero_gradients(values);
  gradients.output = zeros(output);
  for (float& weight : gradients.output.values) weight = random.uniform(-1, 1);

  const auto* loss = dynamic_cast<const CustomLoss*>(&layer);
  const auto objective = [&, weights = gradients.output.values]() -> Objective {
    values.output = loss != nullptr ? values.inputs[0] : zeros(output);
    if (loss != nullptr) {
      LayerTensors unused = zero_gradients(values);
      const double total = loss->loss(values, targets, unused);
      return {.value = total, .rounding = 4 * FLT_EPSILON * std::abs(total)};
    }
    layer.forward(values);
    require_count("the output's values", values.output.values.size(), weights.size());
    double sum = 0, squares = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      sum += 1.0 * weights[i] * values.output.values[i];
      squares += std::pow(weights[i] * values.output.values[i], 2);
    }
    return {.value = sum, .rounding = 4 * FLT_EPSILON * std::sqrt(squares)};
  };
  objective();
  if (loss != nullptr) {
    loss->loss(values, targets, gradients);
  } else {
    layer.backward(values, gradients);
  }

  for (size_t i = 0; i < inputs.size(); ++i)
    check_tensor(formatted("input {}", i), values.inputs[i].values, gradients.inputs.at(i).values, objective);
  for (auto& [name, parameter] : values.parameters)
    check_tensor(formatted("the parameter '{}'", name), parameter.values, gradients.parameters[name].values, objective);
}

}  // namespace dusknet
