#include "tools/train/loader.h"

#include <bit>

#include "tools/train/scales.h"

namespace dusknet {

Loader::Loader(const Split& split, const Blueprint& blueprint, const TrainConfig& config, int samples, ThreadPool& pool)
    : split_(split),
      config_(config),
      pool_(pool),
      task_(make_task(blueprint)),
      order_(split, blueprint),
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
  const int example = order_.at(context.images_seen + sample, context.seed).example;
  const Random random(context.seed, context.step, context.first_sample + sample, Purpose::augment);
  samples_[sample] = task_->draw_sample(split_, example, augmentation_, random, canvas);
}

void join_targets(std::span<const Targets> samples, Targets& targets) {
  targets.values.clear();
  targets.masks.clear();
  targets.truths.clear();
  targets.points.clear();
  targets.inside.clear();
  targets.first_truth.resize(1);
  for (const Targets& own : samples) {
    targets.values.insert(targets.values.end(), own.values.begin(), own.values.end());
    targets.masks.insert(targets.masks.end(), own.masks.begin(), own.masks.end());
    targets.truths.insert(targets.truths.end(), own.truths.begin(), own.truths.end());
    for (OutlinePoints points : own.points) {
      points.start += targets.inside.size();
      targets.points.push_back(points);
    }
    targets.inside.insert(targets.inside.end(), own.inside.begin(), own.inside.end());
    targets.first_truth.push_back(static_cast<int>(targets.truths.size()));
  }
}

const Minibatch& Loader::take() {
  job_->finish();
  join_targets(samples(), batch_.targets);
  return batch_;
}

}  // namespace dusknet
