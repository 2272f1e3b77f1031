#include "train/loader.h"

#include <bit>

#include "data/augment/augment.h"
#include "train/scales.h"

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
    : split_(split), blueprint_(blueprint), config_(config), pool_(pool), truths_(samples) {
  const size_t floats = largest_shape(blueprint, config, samples).count();
  require_memory(floats * sizeof(float));
  batch_.pixels.resize(floats);
  if (config.augmentation.window.width > 0) windows_.emplace(split);
}

void Loader::start(const StepContext& context) {
  job_.reset();
  batch_.context = context;
  augmentation_ = config_.augmentation_at(context.step);
  batch_.shape =
      shape_at(config_.samples(blueprint_, static_cast<int>(truths_.size())), config_, context.seed, context.step);
  if (!blueprint_.is_detector()) batch_.targets.values.assign(truths_.size() * blueprint_.classes(), 0);
  job_.emplace(pool_, batch_.shape.n, [this](int sample) { make_sample(sample); });
}

void Loader::make_sample(int sample) {
  const StepContext& context = batch_.context;
  const Shape shape{1, batch_.shape.c, batch_.shape.h, batch_.shape.w};
  const View canvas = dense_view(shape, &batch_.pixels[sample * shape.count()]);
  const int example = example_at(context.images_seen + sample, split_.size(), context.seed);
  const Random random(context.seed, context.step, context.first_sample + sample, Purpose::augment);
  if (windows_) {
    truths_[sample] = windows_->draw(example, augmentation_, random, canvas);
  } else if (blueprint_.is_detector()) {
    truths_[sample] = augment_for_detector(split_, example, augmentation_, random, canvas);
  } else {
    const size_t classes = blueprint_.classes();
    augment_for_classifier(split_, example, augmentation_, random, canvas,
                           {&batch_.targets.values[sample * classes], classes});
  }
}

const Minibatch& Loader::take() {
  job_->finish();
  Targets& targets = batch_.targets;
  targets.truths.clear();
  targets.first_truth.resize(1);
  for (const std::vector<Label>& truths : truths_) {
    targets.truths.insert(targets.truths.end(), truths.begin(), truths.end());
    targets.first_truth.push_back(static_cast<int>(targets.truths.size()));
  }
  return batch_;
}

}  // namespace dusknet
