#include "tools/train/loader.h"

#include <bit>

#include "tools/train/scales.h"

namespace dusknet {

// A Feistel network permutes the numbers below a power of 4; repeating it until the result is in range permutes ours.
int example_at(std::uint64_t position, int examples, std::uint64_t seed) {
  const Random random(seed, position / examples, 0, Purpose::shuffle);
  const int half = static_cast<int>(std::bit_width(static_cast<unsigned>(examples)) + 1) / 2;
  std::uint64_t index = position % examples;
  do {
    for (int round = 0; round < 6; ++round) {
      const std::uint64_t low = index & ((1U << half) - 1), noise = random.branch(round).branch(low).below(1 << half);
      index = low << half | (index >> half ^ noise);
    }
  } while (index >= static_cast<std::uint64_t>(examples));
  return static_cast<int>(index);
}

Loader::Loader(const Split& split, const Blueprint& blueprint, const TrainConfig& config, int samples, ThreadPool& pool)
    : split_(split),
      blueprint_(blueprint),
      config_(config),
      pool_(pool),
      task_(make_task(blueprint)),
      samples_(samples) {
  const size_t floats = largest_shape(blueprint, config, samples).count();
  require_memory(floats * sizeof(float));
  batch_.pixels.resize(floats);
  task_->study(split);
}

void Loader::start(const StepContext& context) {
  job_.reset();
  batch_.context = context;
  augmentation_ = config_.augmentation_at(context.step);
  batch_.shape = shape_at(config_.samples(static_cast<int>(samples_.size())), config_, context.seed, context.step);
  job_.emplace(pool_, batch_.shape.n, [this](int sample) { make_sample(sample); });
}

void Loader::make_sample(int sample) {
  const StepContext& context = batch_.context;
  const Shape shape{1, batch_.shape.c, batch_.shape.h, batch_.shape.w};
  const View canvas = dense_view(shape, &batch_.pixels[sample * shape.count()]);
  const int example = example_at(context.images_seen + sample, split_.size(), context.seed);
  const Random random(context.seed, context.step, context.first_sample + sample, Purpose::augment);
  samples_[sample] = task_->draw_sample(split_, example, augmentation_, random, canvas);
}

const Minibatch& Loader::take() {
  job_->finish();
  Targets& targets = batch_.targets;
  targets.values.clear();
  targets.masks.clear();
  targets.truths.clear();
  targets.first_truth.resize(1);
  for (const Targets& own : samples()) {
    targets.values.insert(targets.values.end(), own.values.begin(), own.values.end());
    targets.masks.insert(targets.masks.end(), own.masks.begin(), own.masks.end());
    targets.truths.insert(targets.truths.end(), own.truths.begin(), own.truths.end());
    targets.first_truth.push_back(static_cast<int>(targets.truths.size()));
  }
  return batch_;
}

}  // namespace dusknet
