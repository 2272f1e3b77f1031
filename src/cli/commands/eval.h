#pragma once

#include "cli/model_arguments.h"
#include "inference/scoring.h"

namespace dusknet {

// What `eval` and Darknet's spellings of it share. It writes the detections to `coco_json`, unless that is empty.
ModelScores score_on_console(OpenModel& model, const ScoreRequest& request, const std::string& coco_json = "");

}  // namespace dusknet
