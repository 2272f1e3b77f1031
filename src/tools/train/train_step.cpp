#include "tools/train/train_step.h"

#include <algorithm>

#include "engine/core/thread_pool.h"
#include "engine/network/engine.h"
#include "tools/train/scales.h"

namespace dusknet {
namespace {

// As many as divide the samples evenly, if that uses at least half of the threads.
int lane_count(int samples, int threads) {
  int lanes = std::min(samples, threads);
  while (samples % lanes != 0) --lanes;
  return 2 * lanes >= threads ? lanes : 1;
}

// A detector's targets for some of the samples.
Targets part_of(const Targets& all, int first, int count) {
  const int begin = all.first_truth[first], end = all.first_truth[first + count];
  Targets part{.truths = {all.truths.begin() + begin, all.truths.begin() + end}, .inside = all.inside};
  for (int sample = first + 1; sample <= first + count; ++sample)
    part.first_truth.push_back(all.first_truth[sample] - begin);
  if (!all.points.empty()) part.points = {all.points.begin() + begin, all.points.begin() + end};
  return part;
}

}  // namespace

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
  const TrainConfig& config = blueprint.training();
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
    : optimizer(parameters), parameters_(parameters) {
  const PlanRequest request{.training = true, .given = given};
  const ThreadPool* pool = parameters.backend().threads();
  lanes_.emplace_back(parameters, request).resize({.n = 1, .c = largest.c, .h = largest.h, .w = largest.w});
  const bool can_part =
      pool != nullptr && given.empty() && parameters.blueprint().is_detector() && network().keeps_samples_apart();
  const int lanes = can_part ? lane_count(largest.n, pool->size()) : 1;
  while (std::ssize(lanes_) < lanes) lanes_.emplace_back(parameters, request);
  largest.n /= lanes;
  for (Runner& lane : lanes_) lane.resize(largest);
  if (ranks.size > 1) sum_.emplace(ranks, parameters, network().gradients());
}

void TrainStep::load(const Minibatch& minibatch) {
  context_ = minibatch.context;
  context_.images_seen += minibatch.shape.n;  // Darknet counts a pass before it runs
  Shape shape = minibatch.shape;
  in_use_ = lane_count(shape.n, static_cast<int>(lanes_.size()));  // a step on whole photos has fewer samples
  shape.n /= in_use_;
  for (int number = 0; number < in_use_; ++number) {
    Runner& lane = lanes_[number];
    lane.resize(shape);
    lane.set_input(std::span(minibatch.pixels).subspan(number * shape.count()));
    lane.set_targets(in_use_ == 1 ? minibatch.targets : part_of(minibatch.targets, number * shape.n, shape.n));
  }
}

void TrainStep::load(KeptViews& views, const ExampleOrder& order, const StepContext& context) {
  const int samples = network().shape(kNetworkInput).n;
  context_ = context;
  context_.images_seen += samples;
  views.load(context, order, samples, network());
}

void TrainStep::accumulate() {
  const auto run = [&](int number) {
    Runner& lane = lanes_[number];
    StepContext context = context_;
    context.first_sample += number * lane.shape(kNetworkInput).n;
    lane.forward(context);
    lane.backward();
  };
  if (in_use_ == 1) return run(0);
  parameters_.backend().threads()->for_each(in_use_, run);
}

// In the lanes' order, so that a step repeats exactly.
void TrainStep::join_gradients() {
  constexpr size_t kGrain = 4096;
  parameters_.backend().threads()->for_ranges(parameters_.floats(), kGrain, [&](size_t begin, size_t end) {
    float* total = network().gradients();
    for (int lane = 1; lane < in_use_; ++lane) {
      float* own = lanes_[lane].gradients();
      for (size_t i = begin; i < end; ++i) total[i] += std::exchange(own[i], 0.0F);
    }
  });
}

void TrainStep::finish_step(int images, float rate) {
  const auto reach = [&](int layer) {
    if (sum_) sum_->reach(layer);
  };
  if (in_use_ == 1) {
    network().forward(context_);
    network().backward({.after_layer = reach});
  } else {
    accumulate();
    join_gradients();
  }
  if (sum_) sum_->finish();
  optimizer.update(network().gradients(), rate, images);
}

Loss TrainStep::take_loss() {
  Loss all;
  for (Runner& lane : lanes_) all.add(lane.take_loss(), 1);
  return all;
}

}  // namespace dusknet
