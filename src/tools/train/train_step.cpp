#include "tools/train/train_step.h"

#include <algorithm>

#include "engine/network/engine.h"
#include "tools/train/scales.h"

namespace dusknet {

void check_trainable(const Blueprint& blueprint, const Warn& warn) {
  for (const int head : blueprint.heads()) blueprint.head(head).require_trainable();
  const TrainingNotes& notes = blueprint.training_notes();
  for (const std::string& warning : notes.warnings) warn(warning);
  if (!notes.errors.empty()) throw Error(notes.errors[0]);
  make_task(blueprint)->check_keys(warn);
  check_scales(blueprint, blueprint.training());
  if (std::ranges::none_of(make_plan(blueprint, blueprint.input(), {.training = true}).layers,
                           &PlannedLayer::backward)) {
    fail(ErrorKind::cfg, {blueprint.file()},
         "nothing would learn; training needs layers with weights that are not frozen, then [softmax], [cost], [yolo] "
         "or [region]");
  }
}

size_t training_bytes(const Blueprint& blueprint) {
  const TrainConfig config = blueprint.training();
  const Shape minibatch = config.samples(config.minibatch());
  if (!blueprint.fits(minibatch)) return 0;
  size_t floats = make_plan(blueprint, minibatch, {.training = true, .given = blueprint.kept_layers()}).floats;
  const size_t blocks = Engine::kTrainingBlocks + (config.optimizer.kind != OptimizerKind::sgd ? 1 : 0) +
                        (config.optimizer.ema_decay > 0 ? 1 : 0);
  for (int layer = 0; layer < blueprint.size(); ++layer)
    floats += blueprint.stores_weights(layer) ? blocks * blueprint.weights(layer).values() : 0;
  return sizeof(float) * floats;
}

TrainStep::TrainStep(Parameters& parameters, Shape largest, Communicator& ranks, const std::vector<int>& given)
    : optimizer(parameters), network(parameters, {.training = true, .given = given}) {
  network.resize(largest);
  if (ranks.size > 1) sum_.emplace(ranks, parameters, network.gradients());
}

void TrainStep::load(const Minibatch& minibatch) {
  context_ = minibatch.context;
  context_.images_seen += minibatch.shape.n;  // Darknet counts a pass before it runs
  network.resize(minibatch.shape);
  network.set_input(minibatch.pixels);
  network.set_targets(minibatch.targets);
}

void TrainStep::load(KeptViews& views, const ExampleOrder& order, const StepContext& context) {
  const int samples = network.shape(kNetworkInput).n;
  context_ = context;
  context_.images_seen += samples;
  views.load(context, order, samples, network);
}

void TrainStep::accumulate() {
  network.forward(context_);
  network.backward();
}

void TrainStep::finish_step(int images, float rate) {
  network.forward(context_);
  network.backward({.after_layer = [&](int layer) {
    if (sum_) sum_->reach(layer);
  }});
  if (sum_) sum_->finish();
  optimizer.update(network.gradients(), rate, images);
}

}  // namespace dusknet
