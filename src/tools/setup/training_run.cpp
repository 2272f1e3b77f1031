#include "tools/setup/run_request.h"

#include "tools/data/names.h"
#include "tools/formats/files.h"
#include "tools/model/uneven_layers.h"
#include "tools/setup/run_plan.h"
#include "tools/train/report/report.h"

namespace dusknet {
namespace {

// Darknet continues from the weights' image count. Where they are the folder's last, its checkpoint does that exactly.
void continue_as_darknet(Trainer& trainer, RunWriter& writer, const std::string& weights, std::uint64_t images_seen,
                         int last_step) {
  if (same_file(weights, writer.path("last.weights")) && checkpoint_is_at(writer.path("last.ckpt"), images_seen)) {
    writer.resume(trainer);
  } else {
    trainer.state.step = static_cast<int>(std::min<std::uint64_t>(images_seen / trainer.config.batch, last_step));
    trainer.state.images_seen = images_seen;
  }
  if (trainer.state.step < last_step) return;
  fail(ErrorKind::training, {weights},
       "has seen {} images, which leaves no steps before max_batches={}; add -clear to start from step 0", images_seen,
       last_step);
}

// Scores best.weights once more, for the report and the suggested threshold. False if it was told to stop.
bool write_report(Engine& engine, const Dataset& data, const FinishedRun& run, Trainer& trainer, RunWriter& writer,
                  const RunRequest& request, bool may_cross_validate) {
  std::optional<Review> review = Review{.headline = "There is no validation set, so there are no scores."};
  const bool cross_validates = data.valid.size() == 0 && may_cross_validate && trainer.config.folds > 0 &&
                               !folds_of(data, trainer.config.folds).empty();
  if (cross_validates) {
    const std::optional<Scores> scores = trainer.cross_validate(request.should_stop);
    if (!scores) return false;
    review = review_of_folds(*scores, trainer.task(), data, run);
  }
  InputFile best(writer.path(is_file(writer.path("best.weights")) ? "best.weights" : "last.weights"));
  load_weights(engine.parameters, best, ignore_warning, /*lenient=*/true);
  keep_uneven_layers_exact(engine.parameters);
  const bool has_mistakes = facts_of(data.task()).lists_mistakes;
  if (data.valid.size() > 0)
    review = (has_mistakes ? review_of_mistakes : review_of_table)(engine, data, run, request.should_stop);
  if (!review) return false;
  writer.write_report(report_html(dataset_name(run.data[0]), writer.history(), *review, data, run), review->threshold,
                      review->sought_class);
  if (data.valid.size() == 0 && !cross_validates) return true;
  request.on_note(formatted("{}: {}", cross_validates ? "cross-validated" : "best weights", review->headline));
  if (const std::string doubt = doubt_about(data.valid.size()); !doubt.empty() && !cross_validates)
    request.on_note(doubt);
  request.on_note(review->verdict);
  return true;
}

RunRecord record_of(const RunRequest& request, const RunPlan& plan) {
  RunRecord record = request.resume ? RunRecord::read(request.out) : RunRecord{.start = plan.start.name};
  if (!plan.start.stands_in_for.empty())
    record.start += formatted(", since {} could not be downloaded", plan.start.stands_in_for);
  record.data = dataset_name(request.data);
  record.task = plan.data.task();
  record.request = request;
  record.request.holdout = plan.data.held_out;
  record.options = request.options;
  record.threshold.reset();
  if (facts_of(record.task).has_boxes) {
    std::vector<const Example*> photos = plan.data.train.pointers();
    const auto larger = photos.begin() + std::ssize(photos) * 9 / 10;
    std::ranges::nth_element(photos, larger, {}, [](const Example* photo) {
      return std::pair(1.0 * photo->size.width * photo->size.height, photo->size.width);
    });
    record.photo_size = (*larger)->size;
  }
  return record;
}

}  // namespace

RunOutcome run_training(const RunRequest& given, Communicator& ranks) {
  const Stopwatch clock;
  RunRequest request = resolved(given);
  RunOutcome outcome;
  request.on_step = [&, report = request.on_step](const TrainProgress& progress) {
    static_cast<TrainProgress&>(outcome) = progress;
    return report(progress);
  };
  const std::optional<DarknetRun>& darknet = request.darknet;
  RunWriter writer(request.out, request.resume, darknet ? std::optional(darknet->naming) : std::nullopt,
                   request.options.on_warning);
  if (ranks.is_root()) writer.check();
  std::optional<RunPlan> plan = plan_run(request, ranks);
  if (ranks.anyone(!plan)) return {};

  Engine engine(std::move(plan->blueprint), request.options, Workload::training);
  LoadedWeights loaded;
  if (!request.resume && ranks.is_root()) {
    loaded =
        start_parameters(engine.parameters, request.seed, plan->start, plan->data, request.options, request.on_note);
    keep_uneven_layers_exact(engine.parameters, /*for_training=*/true);
  }
  Trainer trainer(engine, plan->data, request.seed, ranks);
  TrainingLoop loop(trainer, writer, plan->data, request, plan->stop_at, ranks);
  if (darknet) loop.rules = darknet->rules;
  if (plan->stop_at > loop.last_step())
    request.options.on_warning(formatted(
        "the schedule ends at max_batches={}, so training stops there; raise that to train longer", loop.last_step()));
  if (ranks.is_root()) {
    writer.lock();
    if (request.resume) writer.resume(trainer);
    if (darknet && !darknet->clear)
      continue_as_darknet(trainer, writer, request.weights, loaded.images_seen, loop.last_step());
  }
  loop.follow_root();
  const bool has_steps = trainer.state.step < loop.last_step();
  if (ranks.anyone(ranks.is_root() && !has_steps && RunRecord::read(request.out).reported))
    return {{.step = trainer.state.step, .last_step = loop.last_step()}, "", "", /*did_nothing=*/true};

  if (plan->seconds > 0) loop.fit_into(plan->seconds - (clock.seconds() - plan->download_seconds), plan->most_steps);
  if (ranks.is_root())
    writer.begin(trainer, {.cfg_source = request.cfg,
                           .names = plan->data.names,
                           .record = record_of(request, *plan),
                           .photos = plan->photos});
  if (request.resume)
    request.on_note(formatted("resuming with the checkpoint's weights and seed ({})", trainer.state.seed));
  const bool continues =
      !plan->start.name.empty() && !plan->start.backbone && !(plan->start.model && plan->start.model->has_tensors) &&
      (loaded.fresh_layers.empty() ||
       (plan->start.model && !plan->start.model->run_folder.empty() && !has_dense_targets(plan->data.task())));
  std::optional<double> starting_score;
  if (ranks.anyone(ranks.is_root() && continues && trainer.state.best_score < 0)) {
    loop.consider_start(engine.parameters);
    if (trainer.state.best_score >= 0) starting_score = trainer.state.best_score;
  }
  const auto is_fresh = [&](int layer) { return std::ranges::count(loaded.fresh_layers, layer) > 0; };
  if (ranks.anyone(ranks.is_root() && !plan->start.name.empty() &&
                   std::ranges::none_of(engine.blueprint.class_layers(), is_fresh)))
    trainer.task().convert(engine.parameters, Task::Units::training);
  if (has_steps) {
    request.on_note(formatted("steps {}{}, of {} images each; {}, threads: {}{}", plan->seconds > 0 ? "from " : "",
                              plan->seconds > 0 ? std::to_string(trainer.state.step + 1)
                                                : formatted("{} to {}", trainer.state.step + 1, loop.last_step()),
                              trainer.config.batch, engine.backend->name(), engine.pool.size(),
                              ranks.size > 1 ? formatted(", ranks: {}", ranks.size) : ""));
  }
  if (has_steps) {
    trainer.keep_views([&](int done, int total) {
      request.on_keeping(done, total);
      return !request.should_stop();
    });
  }
  loop.run();

  outcome.step = trainer.state.step;
  outcome.last_step = loop.last_step();
  outcome.last_weights = writer.path("last.weights");
  if (darknet || outcome.step < outcome.last_step) return outcome;
  if ((plan->seconds > 0 || (plan->is_timed && given.steps == 0)) && given.cfg.empty())
    request.on_note(formatted("in place of a time, {}--steps {} repeats this run", plan->choices, outcome.step));
  std::vector<std::string> unmirrored;
  for (int id = 0; id < plan->data.classes() && trainer.config.augmentation.flip_when_safe; ++id) {
    if (!trainer.config.augmentation.may_mirror({{.class_id = id}})) unmirrored.push_back(plan->data.names[id]);
  }
  if (!unmirrored.empty())
    request.on_note(
        formatted("photos with [{}] were not mirrored, since that was not shown to be safe", first_few(unmirrored)));
  if (starting_score == trainer.state.best_score) {
    constexpr double kSuspectScore = 0.98;
    request.on_note(formatted("no step scored better than the starting weights{}",
                              starting_score > kSuspectScore
                                  ? "; if the validation photos' labels are that model's own proposals, the score "
                                    "means nothing until they are corrected"
                                  : ""));
  } else if (starting_score) {
    request.on_note(formatted("on the same photos, {} rose from {:.4f} at the start to {:.4f}", trainer.metric().name,
                              *starting_score, trainer.state.best_score));
  }
  std::string start = given.model.empty() ? "" : " --model " + given.model;
  if (!given.weights.empty()) start += " --weights " + shell_word(given.weights);
  if (!given.weights_cfg.empty()) start += " --weights-cfg " + shell_word(given.weights_cfg);
  const FinishedRun run{
      .data = request.datasets(),
      .folder = request.out,
      .size = {.width = engine.blueprint.input().w, .height = engine.blueprint.input().h},
      .epochs = static_cast<double>(trainer.state.images_seen) / plan->data.train.size(),
      .seconds = clock.seconds(),
      .data_flags = as_flags(data_fields<TrainOptions>(), given),
      .training_flags = as_flags(recipe_fields(), given),
      .own_cfg = given.network ? "" : given.cfg,
      .start = start,
      .kept = trainer.kept_outputs(),
      .share_shown = std::min(1.0, 1.0 * trainer.config.sample.pixels() / engine.blueprint.input().pixels()),
      .late_gain = late_gain(writer.history())};
  // A body that an earlier run has trained may know these very photos.
  const bool may_cross_validate = ranks.size == 1 && plan->photos.earlier.empty();
  if (!ranks.is_root() || write_report(engine, plan->data, run, trainer, writer, request, may_cross_validate))
    outcome.report = writer.path("report.html");
  return outcome;
}

void preview_training(const RunRequest& given,
                      const std::function<void(const Bitmap&, const std::string& name)>& save) {
  RunRequest request = resolved(given);
  request.cache_mb = 0;
  const std::optional<RunPlan> plan = plan_run(request, single_rank());
  ThreadPool pool(request.options.threads);
  if (plan) draw_samples(plan->data, plan->blueprint, request.seed, pool, save);
}

}  // namespace dusknet
