// A score for a set too small to spare a validation set. With kept outputs, training once more costs little.

#include "tools/train/trainer.h"

namespace dusknet {

std::optional<Scores> Trainer::cross_validate(const std::function<bool()>& should_stop) {
  Parameters& parameters = engine_.parameters;
  const Blueprint& blueprint = engine_.blueprint;
  const Split& photos = data_.train;
  const std::unique_ptr<Meter> meter = task().meter({});
  for (const PhotoSet& fold : folds_of(data_, config.folds)) {
    for (int layer = blueprint.first_unfrozen() + 1; layer < blueprint.size(); ++layer)
      parameters.initialize(layer, state.seed);
    step_.optimizer.restart();
    const ExampleOrder order(photos, blueprint, fold);
    for (StepContext at{.seed = state.seed, .step = 1}; kept_ && at.step <= config.schedule.max_batches; ++at.step) {
      if (should_stop()) return std::nullopt;
      for (int pass = 0; pass < share_.passes; ++pass, at.images_seen += share_.minibatch) {
        at.first_sample = pass * share_.minibatch;
        step_.load(*kept_, order, at);
        if (pass + 1 < share_.passes) step_.accumulate();
      }
      step_.finish_step(config.batch, config.schedule.rate(at.step));
    }
    task().convert(parameters, Task::Units::users);
    Split scored = photos.without_examples();
    std::ranges::copy_if(photos.examples, std::back_inserter(scored.examples),
                         [&](const Example& example) { return fold.contains(example.content); });
    Predictor predictor(parameters, kept_outputs());
    predict_examples(predictor, engine_.pool, scored, 0, scored.size(), EvaluationOptions().predict,
                     [&](const Prediction& prediction) {
                       meter->add(prediction, scored, prediction.image);
                       return true;
                     });
  }
  return meter->scores();
}

}  // namespace dusknet
