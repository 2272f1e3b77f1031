// Chooses the length of a run so that it ends on time.
//
// Until its cosine begins to fall, no step depends on the length. So the length is revised at each of those steps, from
// the pace so far, and the run is the same as one that was given the final length from the start.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "engine/core/stopwatch.h"
#include "engine/network/train_config.h"

namespace dusknet {

class TimeBudget {
 public:
  // The time starts now. `validation_steps` is a guess at what one validation costs, in training steps.
  TimeBudget(double seconds, int most_steps, int validate_every, double validation_steps)
      : seconds_(seconds),
        most_steps_(most_steps),
        validate_every_(validate_every),
        validation_steps_(validation_steps) {}

  // Whether the length may still change after this step. The next two steps' minibatches are already under way.
  static bool is_open(const Schedule& schedule, int step) {
    return step + 2 <= static_cast<double>(schedule.hold) * schedule.max_batches;
  }

  void count_step(double seconds) { step_seconds_.push_back(seconds); }
  // The quickest of each counts, since a pause may fall in any. A save's is its share for one step.
  void count_validation(double seconds) { validation_seconds_ = std::min(validation_seconds_, seconds); }
  void count_save(double seconds) { save_seconds_ = std::min(save_seconds_, seconds); }
  // max_batches, after `step`, which has been counted.
  int length(const Schedule& schedule, int step) const;

 private:
  double pace() const;

  Stopwatch clock_;
  double seconds_;
  int most_steps_, validate_every_;
  double validation_steps_, validation_seconds_ = INFINITY, save_seconds_ = INFINITY;
  std::vector<double> step_seconds_;
};

}  // namespace dusknet
