// A run from its first step to its last: when to validate, save and stop.
#pragma once

#include "tools/train/run_writer.h"
#include "tools/train/time_budget.h"

namespace dusknet {

struct LoopOptions {
  int stop_at = 0;         // a step to stop after, with the schedule left alone; 0 means its end, max_batches
  int validate_every = 0;  // 0 chooses a number that keeps validation cheap
  int save_every = 100;
  DetectionRules rules = {};
};

// All are called on the caller's thread.
struct LoopListener {
  Warn warn = ignore_warning;
  Warn note = ignore_warning;  // what was found, chosen and done
  std::function<void(const StepRecord&, int last_step)> on_step = [](const StepRecord&, int) {};
  std::function<bool()> should_stop = [] { return false; };  // asked after each step, and during validation
};

class TrainingLoop {
 public:
  // Only the root rank uses the writer.
  TrainingLoop(Trainer& trainer, RunWriter& writer, const Dataset& data, const LoopOptions& options,
               const LoopListener& listener, Communicator& ranks);

  int last_step() const;
  // Checks that the ranks are at the same job, and gives them all the root's state.
  void follow_root();
  // Lets max_batches change, up to `most_steps`, so that the run and its report take this long. Time that the log
  // already shows counts.
  void fit_into(double seconds, int most_steps);
  // Scores the weights that the run starts from, so that a worse model is never called its best.
  void consider_start(Parameters& parameters);
  // Until the last step, or until told to stop. It ends with a checkpoint, also when an image, the log or a listener
  // fails, and then throws that error.
  void run();

 private:
  double validated_samples() const;
  void take_steps();
  bool is_validated(int step) const;
  std::optional<double> validate();
  void keep_if_best(const Parameters& parameters, double score);
  void revise_length();
  void save();

  Trainer& trainer_;
  RunWriter& writer_;
  const Dataset& data_;
  LoopOptions options_;
  const LoopListener& listener_;
  Communicator& ranks_;
  std::optional<TimeBudget> budget_;
  int saved_step_ = 0;
};

}  // namespace dusknet
