// A run from its first step to its last: when to validate, save and stop.
#pragma once

#include "dusknet/train.h"
#include "tools/train/run_writer.h"
#include "tools/train/time_budget.h"

namespace dusknet {

class TrainingLoop {
 public:
  // Only the root rank uses the writer. `request` has all its callbacks. `stop_at` is a step to stop after, with the
  // schedule left alone; 0 means max_batches.
  TrainingLoop(Trainer& trainer, RunWriter& writer, const Dataset& data, const TrainOptions& request, int stop_at,
               Communicator& ranks);

  DetectionRules rules;  // of validation

  int last_step() const;
  // Checks that the ranks are at the same job, and gives them all the root's state.
  void follow_root();
  // Lets max_batches change, up to `most_steps`, so that the run and its report take this long. Time that the log
  // already shows counts.
  void fit_into(double seconds, int most_steps);
  // Scores the weights that the run starts from, so that a worse model is never called its best.
  void consider_start(Parameters& parameters);
  // Until the last step, or until told to stop. It ends with a checkpoint, also when an image, the log or a callback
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
  const TrainOptions& request_;
  int stop_at_, validate_every_;
  Communicator& ranks_;
  std::optional<TimeBudget> budget_;
  int saved_step_ = 0;
};

}  // namespace dusknet
