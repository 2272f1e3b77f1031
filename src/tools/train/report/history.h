// A run's steps, as log.csv holds them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/tasks/task.h"

namespace dusknet {

struct StepRecord {
  int step = 0;
  double seconds = 0;  // of training so far
  double rate = 0;
  Loss loss;                    // per image
  std::optional<double> score;  // where the step was validated
  Metric metric = {};
};

std::string log_header(Metric metric);
std::string log_line(const StepRecord& record);
std::string score_cell(double score);

// The best score of the run's second half, less the best of its first. Nothing, unless both halves were scored.
std::optional<double> late_gain(std::span<const StepRecord> records);

struct Log {
  std::vector<StepRecord> records;
  std::string lines;  // as they were written, without the header
};
// The steps up to `last_step`. Lines that a crash cut short are passed over.
Log read_log(const std::string& path, Metric metric, int last_step);

}  // namespace dusknet
