#include "tools/inference/evaluation.h"

namespace dusknet {

// A share of n photos has a standard error of up to 0.5 / sqrt(n).
std::string doubt_about(int photos) {
  constexpr int kEnough = 25;
  if (photos >= kEnough) return "";
  return formatted("with only {} to score on, chance alone can move a score by {:.1f}; label more photos", photos,
                   0.5 / std::sqrt(photos));
}

void predict_examples(Predictor& predictor, ThreadPool& pool, const Split& split, int first, int end,
                      const PredictOptions& options, const std::function<bool(Prediction&)>& visit) {
  const auto load = [&](int i) { return split.image(first + i); };
  predict_each(predictor, pool, end - first, options, load, [&](Prediction& prediction) {
    if (prediction.error) throw Error(*prediction.error);
    prediction.image += first;
    return visit(prediction);
  });
}

Scores evaluate(Predictor& predictor, ThreadPool& pool, const Split& split, const EvaluationOptions& options,
                const std::function<bool(const Prediction&)>& visit) {
  const std::unique_ptr<Meter> meter = predictor.task().meter(options.rules);
  predict_examples(predictor, pool, split, 0, split.size(), options.predict, [&](const Prediction& prediction) {
    meter->add(prediction, split, prediction.image);
    return visit(prediction);
  });
  return meter->scores();
}

}  // namespace dusknet
