// Settles all that a request leaves open.
#pragma once

#include "tools/setup/run_request.h"
#include "tools/setup/start.h"

namespace dusknet {

struct RunPlan {
  Blueprint blueprint;
  Start start;
  Dataset data;  // decoded, and split
  RunPhotos photos;
  int stop_at = 0;     // 0 means max_batches
  double seconds = 0;  // that the schedule is to be fitted into, if positive
  int most_steps = 0;
  double download_seconds = 0;
  std::string choices = {};  // the flags that would make the same choices again
};

// Reads the data and, where there is no cfg, writes one for it. `request` is resolved. Nothing if it was told to stop.
std::optional<RunPlan> plan_run(const RunRequest& request, Communicator& ranks);

}  // namespace dusknet
