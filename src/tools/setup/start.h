// The weights that a run starts from.
#pragma once

#include "engine/network/weights_file.h"
#include "tools/model/builtin_models.h"
#include "tools/model/download.h"
#include "tools/model/model_files.h"
#include "tools/setup/run_request.h"

namespace dusknet {

struct Start {
  std::string name;                       // as the user would give it; empty for a start from scratch
  std::string weights = {};               // a file with no cfg of its own: the run's first layers, or a state dict
  std::optional<Backbone> backbone = {};  // where that file came from a hub
  std::optional<ModelFiles> model = {};   // or else a cfg with its weights
  std::string stands_in_for = {};         // the usual start, if that could not be had
};

// Loads the layers that the start has, and draws the others. Where the start names its classes, each one's outputs go
// to the class of that name in `data`.
LoadedWeights start_parameters(Parameters& parameters, std::uint64_t seed, const Start& start, const Dataset& data,
                               const Options& options, const Warn& note);

// Which weights a run starts from, and where they are.

// The network that the request names; or else the one that its weights are for; or else the task's usual one.
const BuiltinModel& choose_model(const RunRequest& request, TaskKind task);

class StartFinder {
 public:
  StartFinder(const RunRequest& request) : request_(request) {}

  // The start that the request names, which may be none.
  Start asked() { return find(request_.weights, request_.weights_cfg); }
  // The start of a request that names no weights. A detector's knows COCO, unless the request names a network.
  Start usual(TaskKind task);

  // That network's weights; or nothing, with a warning, if they cannot be downloaded.
  std::optional<Start> if_at_hand(const BuiltinModel& model, const char* otherwise);

  double download_seconds = 0;

 private:
  Start find(const std::string& weights, const std::string& weights_cfg = "");

  const RunRequest& request_;
};

}  // namespace dusknet
