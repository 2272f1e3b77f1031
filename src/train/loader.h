// Makes minibatches in the background. Each is a pure function of its StepContext, so a resumed run meets the same
// ones.
#pragma once

#include "core/thread_pool.h"
#include "data/augment/windows.h"
#include "data/dataset.h"
#include "model/train_config.h"
#include "network/runner.h"

namespace dusknet {

struct Minibatch {
  StepContext context;  // images_seen counts those before it
  Shape shape;
  std::vector<float> pixels;  // channels last
  Targets targets;
};

// The example at `position` of an endless series of epochs, each in an order of its own.
int example_at(std::uint64_t position, int examples, std::uint64_t seed);

class Loader {
 public:
  Loader(const Split& split, const Blueprint& blueprint, const TrainConfig& config, int samples, ThreadPool& pool);

  void start(const StepContext& context);
  // Waits for the minibatch last started. It lasts until the next start().
  const Minibatch& take();

 private:
  void make_sample(int sample);

  const Split& split_;
  const Blueprint& blueprint_;
  const TrainConfig& config_;
  ThreadPool& pool_;
  Augmentation augmentation_;  // of the minibatch under way
  std::optional<WindowSampler> windows_;
  Minibatch batch_;
  std::vector<std::vector<Label>> truths_;
  std::optional<BackgroundJob> job_;
};

}  // namespace dusknet
