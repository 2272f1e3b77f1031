// Which weights a run starts from, and where they are.
#pragma once

#include "tools/model/builtin_models.h"
#include "tools/setup/run_request.h"
#include "tools/setup/start.h"

namespace dusknet {

// The one that is named; or else the task's that these weights are for; or else its usual one.
const BuiltinModel& choose_model(const RunRequest& request, TaskKind task);

class StartFinder {
 public:
  StartFinder(const RunRequest& request) : request_(request) {}

  // The request's own, which may be none.
  Start asked() { return find(request_.weights, request_.weights_cfg); }
  // For a request that names no weights. A detector starts from one that knows COCO, unless it names a network.
  Start usual(TaskKind task);

  double download_seconds = 0;

 private:
  Start find(const std::string& weights, const std::string& weights_cfg = "");

  const RunRequest& request_;
};

}  // namespace dusknet
