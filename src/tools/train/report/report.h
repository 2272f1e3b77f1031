// A finished run's report: one page that needs no other file, no script and no network.
#pragma once

#include "tools/train/report/history.h"
#include "tools/train/report/verdict.h"

namespace dusknet {

// What the weights scored on the validation set.
struct Review {
  std::string headline, verdict;
  std::string sections;                 // in HTML
  std::optional<float> threshold = {};  // a detector's
};

// Nothing if it was told to stop. The first is for classes and boxes, and the second for tasks whose scores are a
// table.
std::optional<Review> review_of_mistakes(Engine& engine, const Dataset& data, const FinishedRun& run,
                                         const std::function<bool()>& should_stop);
std::optional<Review> review_of_table(Engine& engine, const Dataset& data, const FinishedRun& run,
                                      const std::function<bool()>& should_stop);

std::string report_html(const std::string& title, const std::vector<StepRecord>& history, const Review& review,
                        const Dataset& data, const FinishedRun& run);

}  // namespace dusknet
