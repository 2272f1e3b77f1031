#pragma once

#include "train/report/history.h"
#include "train/report/verdict.h"

namespace dusknet {

// One page that needs no other file, no script and no network.
std::string report_html(const std::string& title, const std::vector<StepRecord>& history, const Assessment& assessment,
                        const Dataset& data, const FinishedRun& run);

}  // namespace dusknet
