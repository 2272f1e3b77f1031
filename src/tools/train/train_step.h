// A network with its optimiser: the arithmetic of a training step, and nothing about data or files.
#pragma once

#include <deque>
#include "engine/network/optimizer.h"
#include "tools/train/distributed/all_reduce.h"
#include "tools/train/kept_views.h"
#include "tools/train/loader.h"

namespace dusknet {

// Throws the errors that were held back for training, and passes on its warnings.
void check_trainable(const Blueprint& blueprint, const Warn& warn);

// The bytes of parameters and tensors, for a minibatch at the network's own size; 0 if that is past a limit.
size_t training_bytes(const Blueprint& blueprint);

// Where a detector's samples do not depend on each other, each thread takes a lane of whole samples, with tensors and
// gradients of its own. Then no thread waits for another between layers, and a batch of n can keep n cores busy.
class TrainStep {
 public:
  // Secures the memory for minibatches up to `largest`.
  // `given` are the layers whose outputs are kept.
  TrainStep(Parameters& parameters, Shape largest, Communicator& ranks = single_rank(),
            const std::vector<int>& given = {});

  // Copies the minibatch in, for accumulate() or finish_step().
  void load(const Minibatch& minibatch);
  void load(KeptViews& views, const ExampleOrder& order, const StepContext& context);
  // Adds the minibatch's gradients and its loss.
  void accumulate();
  // The same for a step's last minibatch, and then updates the parameters. All ranks together saw `images` in the step.
  void finish_step(int images, float rate);

  // Since the last call.
  Loss take_loss();
  // The first lane's.
  Runner& network() { return lanes_.front(); }

  Optimizer optimizer;

 private:
  void join_gradients();

  const Parameters& parameters_;
  std::deque<Runner> lanes_;
  int in_use_ = 1;  // of those, for this minibatch
  std::optional<GradientAllReduce> sum_;
  StepContext context_;
};

}  // namespace dusknet
