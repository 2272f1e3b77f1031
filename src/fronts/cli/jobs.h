// Training and scoring with progress on the console, which our commands and Darknet's spellings share.
#pragma once

#include "fronts/cli/model_arguments.h"
#include "tools/inference/scoring.h"
#include "tools/setup/run_request.h"

namespace dusknet {

// What is written beside the scores; empty for none.
struct ScoreFiles {
  std::string coco_json, mistakes;
};

ModelScores score_on_console(OpenModel& model, const ScoreRequest& request, const ScoreFiles& files = {});

// Returns the exit status.
int train_on_console(RunRequest request);

}  // namespace dusknet
