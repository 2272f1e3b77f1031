// The one way from a request to a finished run. The command and the library are thin fronts on it.
#pragma once

#include "tools/setup/run_request.h"

namespace dusknet {

// Its progress is that of the last step. `step` and `last_step` are both 0 if it was stopped before it began.
struct RunOutcome : TrainProgress {
  std::string last_weights = {};
  std::string report = {};   // its path, once it is written
  bool did_nothing = false;  // a resumed run was at its end
};

RunOutcome run_training(const RunRequest& request, Communicator& ranks = single_rank());
// Draws samples of the run's first steps, in place of training.
void preview_training(const RunRequest& request,
                      const std::function<void(const Bitmap&, const std::string& name)>& save);

}  // namespace dusknet
