#include "tools/inference/scoring.h"

#include "fronts/api/model_state.h"
#include "tools/setup/data_check.h"

namespace dusknet {
namespace {

Evaluation public_form(const ModelScores& scores, TaskKind task) {
  Evaluation result{.images = scores.images};
  for (int id = 0; id < std::ssize(scores.names); ++id)
    result.classes.push_back({.class_id = id, .name = scores.names[id]});
  if (const std::optional<DetectionScores>& boxes = scores.detector) {
    result.map50 = boxes->map50;
    result.map50_95 = boxes->map50_95;
    result.map50_darknet = boxes->map_darknet;
    for (ClassEvaluation& to : result.classes) {
      const DetectionScores::OfClass& of = boxes->classes[to.class_id];
      to = {.class_id = to.class_id,
            .name = to.name,
            .truths = of.truths,
            .precision = of.precision(),
            .recall = of.recall(),
            .ap50 = of.ap50,
            .ap50_95 = of.ap50_95};
    }
    return result;
  }
  if (task != TaskKind::classify) {
    const std::map<std::string, double ClassEvaluation::*> fields{{"iou", &ClassEvaluation::iou},
                                                                  {"precision", &ClassEvaluation::precision},
                                                                  {"recall", &ClassEvaluation::recall},
                                                                  {"mean_error", &ClassEvaluation::mean_error},
                                                                  {"guess_error", &ClassEvaluation::guess_error}};
    for (const auto& [id, row] : scores.rows) {
      for (size_t i = 0; i < row.size(); ++i) result.classes[id].*fields.at(scores.columns[i]) = row[i];
    }
    (task == TaskKind::regress ? result.skill : result.mean_iou) = scores.value;
    return result;
  }
  result.top1 = scores.classifier.top1();
  result.top5 = scores.classifier.top_k();
  std::vector<double> mistaken_for(scores.names.size());
  for (const auto& [pair, count] : scores.classifier.confusions) mistaken_for[pair.second] += count;
  for (ClassEvaluation& to : result.classes) {
    const auto [truths, right] = scores.classifier.classes[to.class_id];
    to.truths = truths;
    to.precision = right / std::max(right + mistaken_for[to.class_id], 1.0);
    to.recall = right / std::max(1.0 * truths, 1.0);
  }
  return result;
}

}  // namespace

Evaluation Model::evaluate(const std::string& data, const EvaluateOptions& options) const {
  const ScoreRequest request{options, data};
  const auto score = [&](Predictor& predictor) {
    predictor.resize({.width = width_, .height = height_});
    return public_form(
        score_model(*state_, predictor, request, {.warn = options.on_warning ? options.on_warning : ignore_warning}),
        task());
  };
  return state_->predictors.with_one(score, state_->engine.parameters);
}

DataCheck check(const std::string& data, const CheckOptions& options) {
  const Dataset set = check_data(data, options, {.threads = options.threads}, [](int, int) { return true; });
  DataCheck result{.summary = set.summary(),
                   .train_images = set.train.size(),
                   .valid_images = set.valid.size(),
                   .warnings = set.warnings};
  const std::vector<int> train = set.train.class_counts(set.classes(), set.task()),
                         valid = set.valid.class_counts(set.classes(), set.task());
  for (int id = 0; id < set.classes(); ++id)
    result.classes.push_back({.class_id = id, .name = set.names[id], .train = train[id], .valid = valid[id]});
  for (const Error& error : set.errors) result.errors.emplace_back(error.what());
  return result;
}

}  // namespace dusknet
