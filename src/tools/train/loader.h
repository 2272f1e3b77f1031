// Makes minibatches in the background. Each is a pure function of its StepContext, so a resumed run meets the same
// ones.
#pragma once

#include "engine/core/thread_pool.h"
#include "engine/network/train_config.h"
#include "tools/tasks/task.h"
#include "tools/train/example_order.h"

namespace dusknet {

struct Minibatch {
  StepContext context;  // images_seen counts those before it
  Shape shape;
  std::vector<float> pixels;  // channels last
  Targets targets;
};

// Joins the samples' targets into those of their minibatch.
void join_targets(std::span<const Targets> samples, Targets& targets);

class Loader {
 public:
  Loader(const Split& split, const Blueprint& blueprint, const TrainConfig& config, int samples, ThreadPool& pool);

  void start(const StepContext& context);
  // Waits for the minibatch last started. It lasts until the next start().
  const Minibatch& take();
  // That minibatch's targets, sample by sample.
  std::span<const Targets> samples() const { return std::span(samples_).first(batch_.shape.n); }
  const ExampleOrder& order() const { return order_; }
  // The task, which has studied the split.
  const Task& task() const { return *task_; }

 private:
  void make_sample(int sample);

  const Split& split_;
  const TrainConfig& config_;
  ThreadPool& pool_;
  Augmentation augmentation_;  // of the minibatch under way
  std::unique_ptr<Task> task_;
  ExampleOrder order_;
  Minibatch batch_;
  std::vector<Targets> samples_;
  std::optional<BackgroundJob> job_;
};

}  // namespace dusknet
