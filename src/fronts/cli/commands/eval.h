#pragma once

#include "fronts/cli/model_arguments.h"
#include "tools/inference/scoring.h"

namespace dusknet {

// What is written beside the scores; empty for none.
struct ScoreFiles {
  std::string coco_json, mistakes;
};

// What `eval` and Darknet's spellings of it share. It writes the detections to `coco_json`, unless that is empty.
ModelScores score_on_console(OpenModel& model, const ScoreRequest& request, const ScoreFiles& files = {});

}  // namespace dusknet
