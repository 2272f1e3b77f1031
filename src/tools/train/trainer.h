// Steps and validates. When to do which is the loop's business, and the files are the writer's.
#pragma once

#include <exception>

#include "engine/network/engine.h"
#include "tools/inference/evaluation.h"
#include "tools/train/checkpoint.h"
#include "tools/train/report/history.h"
#include "tools/train/snapshot.h"
#include "tools/train/train_step.h"

namespace dusknet {

// One rank's part of every step's batch.
struct BatchShare {
  // Refuses a batch that the ranks cannot divide.
  BatchShare(const Blueprint& blueprint, const TrainConfig& config, const Communicator& ranks);

  int first_sample, passes, minibatch;
};

// The loss, the weights or the outputs are not finite.
struct Diverged : Error {
  using Error::Error;
};

// Every rank must make the same calls, apart from those that read or write a checkpoint.
class Trainer {
 public:
  Trainer(Engine& engine, const Dataset& data, std::uint64_t seed, Communicator& ranks);

  const Task& task() const { return loader_.task(); }
  Metric metric() const { return task().metric(); }
  void load_checkpoint(const std::string& path);
  void save_checkpoint(const std::string& path) const;
  // Gives every rank the root's weights, optimiser and state.
  void follow_root();

  // Null unless the cfg has kept_views.
  KeptOutputs* kept_outputs() { return kept_ ? &kept_->outputs : nullptr; }
  void keep_views(const Progress& progress);

  // Trains the unfrozen layers afresh for each of the cfg's folds, and scores each photo by the fold that left it out.
  // It ends the trainer's use. Nothing if it was told to stop.
  std::optional<Scores> cross_validate(const std::function<bool()>& should_stop);

  // Prepares the first minibatch.
  void begin();
  // Takes a step and, unless `is_last`, prepares the next. If a minibatch could not be made, it changes no weight and
  // returns nothing.
  std::optional<StepRecord> step(bool is_last);
  // Brings snapshot() up to this step.
  void take_snapshot();
  const Parameters& snapshot() const { return snapshot_.parameters; }
  // The metric's value for `parameters`; nothing if it was told to stop, or failed.
  std::optional<double> score(Parameters& parameters, DetectionRules rules, const std::function<bool()>& should_stop);
  // The same for a snapshot of this step.
  std::optional<double> validate(DetectionRules rules, const std::function<bool()>& should_stop);

  // Ranks must agree to stop, and the run must be saved, before an error may leave. So it waits in `failure`.
  void holding_failure(const std::function<void()>& work);

  TrainConfig config;  // a time budget changes its max_batches
  RunState state;
  std::exception_ptr failure;

 private:
  StepContext context(int pass) const;
  void feed(int pass);
  void try_mirroring();
  [[noreturn]] void fail_as_diverged(const char* what) const;

  Engine& engine_;
  const Dataset& data_;
  Communicator& ranks_;
  BatchShare share_;
  TrainStep step_;
  Loader loader_;
  std::optional<KeptViews> kept_;
  Snapshot snapshot_;
  int snapshot_step_ = -1;
};

}  // namespace dusknet
