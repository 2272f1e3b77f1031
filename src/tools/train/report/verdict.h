// What most limits a finished model, and what to try next.
#pragma once

#include "tools/train/report/assessment.h"

namespace dusknet {

struct FinishedRun {
  std::vector<std::string> data;  // as the user named it
  std::string folder;
  Size size;
  double epochs, seconds;
  std::string data_flags = {}, training_flags = {};  // that `eval` and `train` need again, each after a space
};

// One or two findings, each with its measurement and then a command on a line of its own.
std::string verdict_on(const Assessment& assessment, const Dataset& data, const FinishedRun& run);

}  // namespace dusknet
