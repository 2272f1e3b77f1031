#include "tools/train/trainer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tools/inference/evaluation.h"
#include "tools/model/uneven_layers.h"
#include "tools/train/distributed/communicator.h"
#include "tools/train/mirroring.h"
#include "tools/train/scales.h"

namespace dusknet {

// Each rank predicts a run of the images, and all get the same scores; or nothing, if any was told to stop.
// A rank that fails leaves its cause in `failure`, so that the others are not left waiting for it.
std::optional<Scores> evaluate_on_ranks(Predictor& predictor, ThreadPool& pool, const Split& split,
                                        const EvaluationOptions& options, const std::function<bool()>& should_stop,
                                        Communicator& ranks, std::exception_ptr& failure) {
  // Masks and outlines are too large to send, so for them every rank scores every image.
  const int parts = predictor.task().facts().has_map || predictor.blueprint().outlines() != nullptr ? 1 : ranks.size,
            own = ranks.rank % parts;
  const auto first = [&](int part) { return static_cast<int>(std::int64_t{split.size()} * part / parts); };
  const std::unique_ptr<Meter> meter = predictor.task().meter(options.rules);
  std::vector<std::vector<Detection>> found(split.size());
  bool stopped = false;
  try {
    predict_examples(predictor, pool, split, first(own), first(own + 1), options.predict, [&](Prediction& prediction) {
      if (parts == 1) meter->add(prediction, split, prediction.image);
      if (parts > 1) found[prediction.image] = {prediction.objects.begin(), prediction.objects.end()};
      return !(stopped = should_stop());
    });
  } catch (const Error&) {
    if (!failure) failure = std::current_exception();
  }
  if (ranks.anyone(stopped || failure)) return std::nullopt;
  for (int rank = 0; rank < parts && parts > 1; ++rank) {
    for (int i = first(rank); i < first(rank + 1); ++i) {
      ranks.broadcast(found[i], rank);
      Answer answer;
      for (const Detection& object : std::exchange(found[i], {})) answer.objects.push_back({object});
      meter->add(answer, split, i);
    }
  }
  return meter->scores();
}

BatchShare::BatchShare(const Blueprint& blueprint, const TrainConfig& config, const Communicator& ranks) {
  const int batch = config.batch, subdivisions = config.subdivisions;
  if (batch % ranks.size != 0) {
    std::string choices;
    for (int count = 1; count <= std::min(batch, 4 * ranks.size); ++count)
      choices += batch % count == 0 ? formatted("{}{}", count > 1 ? ", " : "", count) : "";
    const int unit = std::lcm(ranks.size, subdivisions), above = round_up(batch, unit);
    fail(ErrorKind::cfg, {blueprint.file()},
         "batch={} cannot be divided among {} ranks; set it to {}{}, or use {} ranks", batch, ranks.size,
         above > unit ? formatted("{} or ", above - unit) : "", above, choices);
  }
  // Ranks take whole subdivisions as far as they can, which keeps batch norm's statistics as the cfg meant them.
  first_sample = batch / ranks.size * ranks.rank;
  passes = subdivisions / std::gcd(subdivisions, ranks.size);
  minibatch = batch / ranks.size / passes;
}

Trainer::Trainer(Engine& engine, const Dataset& data, std::uint64_t seed, Communicator& ranks)
    : config(engine.blueprint.training()),
      state{.seed = seed},
      engine_(engine),
      data_(data),
      ranks_(ranks),
      share_(engine.blueprint, config, ranks),
      step_(engine.parameters, largest_shape(engine.blueprint, config, share_.minibatch), ranks,
            engine.blueprint.kept_layers()),
      loader_(data.train, engine.blueprint, config, share_.minibatch, engine.pool),
      snapshot_(engine, data.train, config, share_.minibatch, ranks) {
  if (config.kept_views > 0) kept_.emplace(engine.parameters, data.train, task());
}

void Trainer::keep_views(const Progress& progress) {
  if (kept_) kept_->fill(state.seed, progress);
}

void Trainer::load_checkpoint(const std::string& path) {
  state = dusknet::load_checkpoint(path, engine_.parameters, step_.optimizer);
}

void Trainer::save_checkpoint(const std::string& path) const {
  dusknet::save_checkpoint(path, engine_.parameters, step_.optimizer, state);
}

void Trainer::follow_root() {
  ranks_.broadcast(state);
  ranks_.broadcast(step_.optimizer.updates);
  ranks_.broadcast(engine_.parameters.batches_averaged);
  ranks_.broadcast(engine_.parameters.exact_layers);
  broadcast_block(ranks_, engine_.parameters, engine_.parameters.values());
  for (const auto& [name, block] : step_.optimizer.moments()) broadcast_block(ranks_, engine_.parameters, block);
  if (std::optional<Whitening>& whitening = step_.optimizer.whitening; whitening && ranks_.size > 1) {
    std::vector<float> values = whitening->state();
    ranks_.broadcast(values);
    whitening->set_state(values);
  }
}

// Passes count from the start of the coming step, and run on into the next.
StepContext Trainer::context(int pass) const {
  const int steps = pass / share_.passes, first = share_.first_sample + pass % share_.passes * share_.minibatch;
  return {.seed = state.seed,
          .step = state.step + 1 + steps,
          .first_sample = first,
          .images_seen = state.images_seen + static_cast<std::uint64_t>(steps) * config.batch + first};
}

void Trainer::holding_failure(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    if (!failure) failure = std::current_exception();
  }
}

void Trainer::feed(int pass) {
  holding_failure([&] {
    if (kept_) return step_.load(*kept_, loader_.order(), context(pass));
    step_.load(loader_.take());
    loader_.start(context(pass + 1));
  });
}

// Until every class is found to be safe.
void Trainer::try_mirroring() {
  const Augmentation& options = config.augmentation;
  if (!options.flip_when_safe || options.flip || !tries_mirroring_after(state.step) ||
      std::cmp_equal(state.safe_to_mirror.count(), data_.classes()))
    return;
  take_snapshot();
  keep_uneven_layers_exact(snapshot_.parameters);
  holding_failure([&] {
    Predictor predictor(snapshot_.parameters);
    if (ranks_.is_root()) state.safe_to_mirror = classes_safe_to_mirror(predictor, engine_.pool, data_.train);
  });
  ranks_.broadcast(state);
  config.augmentation.safe_to_mirror = state.safe_to_mirror;
  loader_.start(context(0));  // again, as a resumed run would make it
}

void Trainer::begin() {
  config.augmentation.safe_to_mirror = state.safe_to_mirror;
  if (!kept_) loader_.start(context(0));
  feed(0);
}

std::optional<StepRecord> Trainer::step(bool is_last) {
  for (int pass = 1; pass < share_.passes && !failure; ++pass) {
    step_.accumulate();
    feed(pass);
  }
  if (ranks_.anyone(failure != nullptr)) return std::nullopt;
  step_.finish_step(config.batch, config.schedule.rate(state.step + 1));
  state.images_seen += config.batch;
  ++state.step;
  try_mirroring();
  if (!is_last) feed(0);  // before asking for the loss, so that a device takes it in while it works

  const Loss own = step_.take_loss();
  std::array parts{static_cast<float>(own.box), static_cast<float>(own.objectness), static_cast<float>(own.classes)};
  ranks_.all_reduce(parts);
  StepRecord record{.step = state.step, .rate = config.schedule.rate(state.step), .metric = metric()};
  record.loss.add({.box = parts[0], .objectness = parts[1], .classes = parts[2]}, 1.0 / config.batch);
  if (!std::isfinite(record.loss.total())) fail_as_diverged("the loss is");
  return record;
}

void Trainer::take_snapshot() {
  if (std::exchange(snapshot_step_, state.step) == state.step) return;
  snapshot_.take(step_.optimizer.result(), config.schedule,
                 {.seed = state.seed, .step = state.step, .images_seen = state.images_seen});
  std::vector<float> values(engine_.parameters.floats());
  engine_.backend->download(values.data(), engine_.parameters.values(), values.size() * sizeof(float));
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    fail_as_diverged("the weights are");
}

std::optional<double> Trainer::score(Parameters& parameters, DetectionRules rules,
                                     const std::function<bool()>& should_stop) {
  Predictor predictor(parameters, kept_outputs());
  const std::optional<Scores> scores =
      evaluate_on_ranks(predictor, engine_.pool, data_.valid, {.rules = rules}, should_stop, ranks_, failure);
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::weights) fail_as_diverged("the output is");
  }
  if (!scores) return std::nullopt;
  return scores->value;
}

std::optional<double> Trainer::validate(DetectionRules rules, const std::function<bool()>& should_stop) {
  take_snapshot();
  if (!kept_) keep_uneven_layers_exact(snapshot_.parameters);
  return score(snapshot_.parameters, rules, should_stop);
}

void Trainer::fail_as_diverged(const char* what) const {
  throw Diverged(ErrorKind::training, formatted("{} not finite at step {}; the likely cause is too high a learning "
                                                "rate ({:.3g}): lower learning_rate, or lengthen burn_in",
                                                what, state.step, config.schedule.rate(state.step)));
}

}  // namespace dusknet
