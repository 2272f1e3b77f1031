#include "engine/network/optimizer.h"

namespace dusknet {

Optimizer::Optimizer(Parameters& parameters)
    : parameters_(parameters), options_(parameters.blueprint().training().optimizer) {
  const Backend& backend = parameters.backend();
  first_.reserve(backend, parameters.floats());
  if (options_.kind != OptimizerKind::sgd) second_.reserve(backend, parameters.floats());
  if (options_.ema_decay > 0) average_.reserve(backend, parameters.floats());
  if (options_.whitens) whitening.emplace(parameters);
  clip_.assign(backend, std::vector<float>(1 + SumSquares::kParts, 1));
}

void Optimizer::update(float* gradients, float base_rate, int images) {
  constexpr float kAveragedShare = 20;  // early on, the average spans the last twentieth of the steps
  const Blueprint& blueprint = parameters_.blueprint();
  const Backend& backend = parameters_.backend();
  const auto batch = static_cast<float>(images);
  ++updates;
  if (options_.clip_norm > 0) {
    backend.run(SumSquares{parameters_.floats(), gradients, clip_.data() + 1});
    backend.run(ClipFactor{clip_.data() + 1, options_.clip_norm * batch, clip_.data()});
  }
  if (whitening) whitening->apply(gradients, updates);
  // The layer with stopbackward=1 decays, as in Darknet; but not once its outputs are kept.
  const int first_unfrozen = blueprint.first_unfrozen() + (blueprint.training().kept_views > 0 ? 1 : 0);
  for (const ParameterTensor& tensor : parameters_.tensors()) {
    if (tensor.learned() && tensor.layer >= first_unfrozen)
      update_tensor(tensor, gradients, base_rate * blueprint.layer(tensor.layer).rate_factor, batch);
  }
  if (options_.ema_decay > 0) {
    const float rate = std::max(1 / (1 + static_cast<float>(updates - 1) / kAveragedShare), 1 - options_.ema_decay);
    backend.run(MovingAverage{parameters_.floats(), parameters_.values(), average_.data(), rate});
  }
  parameters_.mark_trained();
}

void Optimizer::restart() {
  updates = 0;
  const Shape block{.n = static_cast<int>(parameters_.floats() / kPanel), .c = kPanel, .h = 1, .w = 1};
  for (const auto& [name, values] : moments()) parameters_.backend().run(Sum{{dense_view(block, values)}});
}

void Optimizer::restart_average(const ParameterTensor& tensor) {
  if (average_.data() != nullptr)
    parameters_.set(tensor, average_.data(), parameters_.get(tensor, parameters_.values()));
}

void Optimizer::update_tensor(const ParameterTensor& tensor, float* gradients, float rate, float batch) {
  const Backend& backend = parameters_.backend();
  float *values = parameters_.values() + tensor.offset, *own = gradients + tensor.offset,
        *first = first_.data() + tensor.offset;
  const bool decays = tensor.part == ParameterTensor::Part::filters || options_.kind == OptimizerKind::adam;
  const float decay = decays ? options_.decay : 0;
  if (options_.kind == OptimizerKind::sgd)
    return backend.run(SgdUpdate{.size = tensor.stored(),
                                 .values = values,
                                 .gradients = own,
                                 .velocity = first,
                                 .rate = rate,
                                 .momentum = options_.momentum,
                                 .decay = decay,
                                 .batch = batch,
                                 .clip = clip_.data()});
  const auto correction = [&](double beta) { return static_cast<float>(1 / (1 - std::pow(beta, updates))); };
  const AdamUpdate adam{.size = tensor.stored(),
                        .values = values,
                        .gradients = own,
                        .first = first,
                        .second = second_.data() + tensor.offset,
                        .rate = rate,
                        .beta1 = options_.beta1,
                        .beta2 = options_.beta2,
                        .epsilon = options_.epsilon,
                        .decay = decay,
                        .batch = batch,
                        .first_correction = correction(options_.beta1),
                        .second_correction = correction(options_.beta2),
                        .clip = clip_.data()};
  backend.run(options_.kind == OptimizerKind::adam ? Kernel(adam) : Kernel(AdamWUpdate{adam}));
}

std::vector<std::pair<std::string, float*>> Optimizer::moments() const {
  std::vector<std::pair<std::string, float*>> blocks{{"velocity", first_.data()}};
  if (options_.kind != OptimizerKind::sgd) blocks = {{"adam_first", first_.data()}, {"adam_second", second_.data()}};
  if (options_.ema_decay > 0) blocks.emplace_back("average", average_.data());
  return blocks;
}

}  // namespace dusknet
