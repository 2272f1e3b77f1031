// Scores a network on a split.
#pragma once

#include "data/dataset.h"
#include "inference/pipeline.h"
#include "vision/metrics.h"

namespace dusknet {

// What a dataset must be like to suit a network.
DataRequest request_for(const Blueprint& blueprint);

// Says how little a score on so many photos means; empty if they are enough.
std::string doubt_about(int photos);

struct EvaluationOptions {
  PredictOptions predict{.threshold = 0.005F};  // as in Darknet's `detector map`
  DetectionRules rules;
};

struct Scores {
  std::optional<DetectionScores> detector;
  ClassScores classifier;
};

class Scorer {
 public:
  Scorer(const Blueprint& blueprint, DetectionRules rules);

  void add(const std::vector<Detection>& objects, const Example& example);
  Scores scores() const;

 private:
  std::optional<DetectionMeter> boxes_;
  ClassScores classes_;
};

// predict_each() for the examples [first, end) of a split, numbered as there. One that cannot be loaded is an error.
void predict_examples(Predictor& predictor, ThreadPool& pool, const Split& split, int first, int end,
                      const PredictOptions& options, const std::function<bool(Prediction&)>& visit);

// `visit` sees each image's results, and returns false to stop.
Scores evaluate(Predictor& predictor, ThreadPool& pool, const Split& split, const EvaluationOptions& options,
                const std::function<bool(const Prediction&)>& visit);

}  // namespace dusknet
