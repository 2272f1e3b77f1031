#include "inference/evaluation.h"

namespace dusknet {

DataRequest request_for(const Blueprint& blueprint) {
  const bool detector = blueprint.is_detector();
  return {.cfg = blueprint.file(),
          .task = detector ? Task::detect : Task::classify,
          .classes = blueprint.classes(),
          .channels = blueprint.input().c,
          .needed = {blueprint.input().w, blueprint.input().h}};
}

// A share of n photos has a standard error of up to 0.5 / sqrt(n).
std::string doubt_about(int photos) {
  constexpr int kEnough = 25;
  if (photos >= kEnough) return "";
  return formatted("with only {} to score on, chance alone can move a score by {:.1f}; label more photos", photos,
                   0.5 / std::sqrt(photos));
}

Scorer::Scorer(const Blueprint& blueprint, DetectionRules rules) {
  if (blueprint.is_detector()) boxes_.emplace(blueprint.classes(), rules);
  classes_.classes.resize(blueprint.classes());
}

void Scorer::add(const std::vector<Detection>& objects, const Example& example) {
  if (boxes_) return boxes_->add(objects, example.truths, example.ignored);
  classes_.add(objects, example.class_id);
}

Scores Scorer::scores() const { return {boxes_ ? std::optional(boxes_->scores()) : std::nullopt, classes_}; }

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
  Scorer scorer(predictor.blueprint(), options.rules);
  predict_examples(predictor, pool, split, 0, split.size(), options.predict, [&](const Prediction& prediction) {
    scorer.add(prediction.objects, split.examples[prediction.image]);
    return visit(prediction);
  });
  return scorer.scores();
}

}  // namespace dusknet
