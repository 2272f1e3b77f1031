#pragma once

#include "tools/inference/evaluation.h"
#include "tools/train/distributed/communicator.h"

namespace dusknet {

// Each rank predicts a run of the images, and all get the same scores; or nothing, if any was told to stop.
// A rank that fails leaves its cause in `failure`, so that the others are not left waiting for it.
std::optional<Scores> evaluate_on_ranks(Predictor& predictor, ThreadPool& pool, const Split& split,
                                        const EvaluationOptions& options, const std::function<bool()>& should_stop,
                                        Communicator& ranks, std::exception_ptr& failure);

}  // namespace dusknet
