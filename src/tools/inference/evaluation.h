// Scores a network on a split.
#pragma once

#include "tools/data/dataset.h"
#include "tools/inference/pipeline.h"
#include "tools/vision/metrics.h"

namespace dusknet {

// Says how little a score on so many photos means; empty if they are enough.
std::string doubt_about(int photos);

struct EvaluationOptions {
  PredictOptions predict{{.threshold = EvaluateOptions().min_score}};
  DetectionRules rules;
};

// predict_each() for the examples [first, end) of a split, numbered as there. One that cannot be loaded is an error.
void predict_examples(Predictor& predictor, ThreadPool& pool, const Split& split, int first, int end,
                      const PredictOptions& options, const std::function<bool(Prediction&)>& visit);

// `visit` sees each image's results, and returns false to stop.
Scores evaluate(Predictor& predictor, ThreadPool& pool, const Split& split, const EvaluationOptions& options,
                const std::function<bool(const Prediction&)>& visit);

}  // namespace dusknet
