#include "tools/inference/scoring.h"

#include "fronts/api/model_state.h"
#include "tools/setup/data_check.h"

namespace dusknet {

Evaluation Model::evaluate(const std::string& data, const EvaluateOptions& options) const {
  const ScoreRequest request{options, data};
  const auto score = [&](Predictor& predictor) {
    predictor.resize({.width = width_, .height = height_});
    const ModelScores scores =
        score_model(*state_, predictor, request, {.warn = options.on_warning ? options.on_warning : ignore_warning});
    Evaluation result{.images = scores.images};
    for (int id = 0; id < std::ssize(scores.names); ++id)
      result.classes.push_back({.class_id = id, .name = scores.names[id]});
    predictor.task().fill_in(result, scores);
    return result;
  };
  return state_->predictors.with_one(score, state_->engine.parameters);
}

DataCheck check(const std::string& data, const CheckOptions& options) {
  Dataset set = check_data(data, options, {.threads = options.threads}, [](int, int) { return true; });
  set.list_blemishes(/*every_one=*/true);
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
