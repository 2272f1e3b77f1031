// The one way to score a model on a dataset that a user names.
#pragma once

#include "tools/inference/evaluation.h"
#include "tools/model/open_model.h"

namespace dusknet {

struct ScoreRequest : EvaluateOptions {
  std::string data;
  // Darknet's spellings can change these two.
  DetectionRules rules = {};
  int top = PredictOptions().top;

  SplitName split_name() const {
    return static_cast<SplitName>(std::ranges::find(kSplitWords, split) - kSplitWords.begin());
  }
};

// All are called on the caller's thread.
struct ScoreListener {
  Warn warn = ignore_warning, note = ignore_warning;
  std::function<bool(int done, int total)> on_reading = [](int, int) { return true; };
  std::function<void(const Dataset&)> on_data = [](const Dataset&) {};
  std::function<void(const Prediction&, int images)> on_prediction = [](const Prediction&, int) {};
  std::function<void(const Scores&)> on_end = [](const Scores&) {};  // while the data is still there
};

struct ModelScores : Scores {
  std::vector<std::string> names;
};

// `predictor` is one of the model's, at the size that is wanted.
ModelScores score_model(OpenModel& model, Predictor& predictor, const ScoreRequest& request,
                        const ScoreListener& listener);

}  // namespace dusknet
