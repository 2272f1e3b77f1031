#include "tools/train/snapshot.h"

#include <algorithm>

#include "tools/train/distributed/all_reduce.h"

namespace dusknet {
namespace {

// The mean of n values is off by 1 / sqrt(n) deviations. A detector's maps give many values for each image, but a
// classifier may normalise after pooling, where an image gives one.
int images_to_measure(const Blueprint& blueprint, int batch) {
  constexpr int kLeast = 64, kMost = 256, kBatches = 4;
  if (blueprint.training().kept_views > 0)
    return 0;  // the rolling ones serve, since new samples would run the frozen layers
  for (int layer = blueprint.first_unfrozen(); layer < blueprint.size(); ++layer) {
    const LayerOptions options = blueprint.layer(layer).options();
    const auto* convolution = std::get_if<ConvolutionOptions>(&options);
    if (blueprint.weights(layer).normalized && (convolution == nullptr || !convolution->fixed_statistics))
      return blueprint.is_detector() ? clamped(kBatches * batch, kLeast, kMost) : kMost;
  }
  return 0;
}

TrainConfig at_own_size(TrainConfig config) {
  config.random = 0;
  config.whole_every = 0;
  return config;
}

void copy_tensor(const ParameterTensor& tensor, const float* from, Parameters& to) {
  const Shape row{1, static_cast<int>(tensor.stored()), 1, 1};
  to.backend().run(
      Sum{{dense_view(row, to.values() + tensor.offset)}, dense_view(row, const_cast<float*>(from) + tensor.offset)});
  to.mark_changed();
}

}  // namespace

Snapshot::Snapshot(Engine& engine, const Split& split, const TrainConfig& config, int minibatch, Communicator& ranks)
    : parameters(engine.blueprint, *engine.backend),
      trained_(engine.parameters),
      ranks_(ranks),
      config_(at_own_size(config)),
      minibatch_(minibatch),
      passes_(divide_up(images_to_measure(engine.blueprint, config.batch), minibatch * ranks.size)),
      network_(parameters, {.outputs = engine.blueprint.raw_outputs(), .batch_statistics = true}),
      loader_(split, engine.blueprint, config_, minibatch, engine.pool) {
  if (passes_ > 0) network_.resize(config.samples(minibatch));
}

void Snapshot::take(const float* learned, const Schedule& schedule, StepContext context) {
  config_.schedule = schedule;
  const int first_unfrozen = parameters.blueprint().first_unfrozen();
  for (const ParameterTensor& tensor : parameters.tensors())
    copy_tensor(tensor, tensor.learned() && tensor.layer >= first_unfrozen ? learned : trained_.values(), parameters);
  measure_statistics(context);
  for (const ParameterTensor& tensor : parameters.tensors()) {
    if (!tensor.learned()) copy_tensor(tensor, parameters.values(), trained_);
  }
  std::ranges::fill(trained_.batches_averaged, Parameters::kSettled);
  loader_.task().convert(parameters, Task::Units::users);
}

void Snapshot::measure_statistics(StepContext context) {
  std::ranges::fill(parameters.batches_averaged, 0);
  const std::uint64_t first_image = context.images_seen;
  for (int pass = 0; pass < passes_; ++pass) {
    context.first_sample = (pass * ranks_.size + ranks_.rank) * minibatch_;
    context.images_seen = first_image + context.first_sample;
    loader_.start(context);
    try {
      network_.set_input(loader_.take().pixels);
    } catch (const Error& error) {
      if (error.file().empty()) throw;
      continue;  // an image that has vanished must not keep the run from being saved
    }
    network_.forward(context);
  }
  average_statistics(ranks_, parameters);
}

}  // namespace dusknet
