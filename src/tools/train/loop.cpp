#include "tools/train/loop.h"

#include <algorithm>
#include "tools/model/run_record.h"

namespace dusknet {

static TrainProgress progress_of(const StepRecord& record, int last_step) {
  const auto [box, objectness, classes] = record.loss;
  TrainProgress progress{.step = record.step,
                         .last_step = last_step,
                         .loss = record.loss.total(),
                         .learning_rate = record.rate,
                         .score = record.score,
                         .metric = record.metric.name};
  if (record.metric.has_loss_parts)
    progress.loss_parts = {{"box", box}, {"objectness", objectness}, {"class", classes}};
  return progress;
}

TrainingLoop::TrainingLoop(Trainer& trainer, RunWriter& writer, const Dataset& data, const TrainOptions& request,
                           int stop_at, Communicator& ranks)
    : trainer_(trainer),
      writer_(writer),
      data_(data),
      request_(request),
      stop_at_(stop_at),
      validate_every_(request.validate_every),
      ranks_(ranks) {
  const TrainConfig& config = trainer.config;
  const int scheduled = config.schedule.max_batches;
  if (last_step() == 0)
    fail(ErrorKind::cfg, {trainer.snapshot().blueprint().file()}, "[net] has no max_batches; set it, or give --steps");
  if (validate_every_ > 0) return;
  // A validation image costs a third of a training image, so this spends under a thirtieth of the time.
  // A cosine's interval may not depend on a length that can still change.
  constexpr int kCosineInterval = 200, kLongestInterval = 1000;
  int usual = scheduled > 0 ? std::min(scheduled / 10, kLongestInterval) : kLongestInterval;
  if (config.schedule.policy == Policy::cosine) usual = kCosineInterval;
  if (config.kept_views > 0) usual = kLongestInterval;  // a step is quick, but each save writes the whole network
  validate_every_ =
      round_up(std::max({static_cast<int>(std::min(12 * validated_samples() / config.batch, 1e9)), usual, 1}), 10);
}

void TrainingLoop::follow_root() {
  const Blueprint& blueprint = trainer_.snapshot().blueprint();
  const auto own = std::to_array<std::int64_t>({static_cast<std::int64_t>(fingerprint(blueprint.spec())),
                                                blueprint.input().w, blueprint.input().h, data_.train.size(),
                                                data_.valid.size(), last_step(), validate_every_});
  auto roots = own;
  ranks_.broadcast(roots);
  if (ranks_.anyone(own != roots))
    fail(ErrorKind::training, {},
         "the ranks differ in their cfg, options or number of images; give every machine the same files");
  trainer_.follow_root();
}

// The validation set's pixels, in training samples.
double TrainingLoop::validated_samples() const {
  const Blueprint& blueprint = trainer_.snapshot().blueprint();
  return 1.0 * data_.valid.size() * blueprint.input().pixels() / trainer_.config.samples(1).pixels();
}

int TrainingLoop::last_step() const {
  const int scheduled = trainer_.config.schedule.max_batches;
  if (stop_at_ == 0) return scheduled;
  return scheduled > 0 ? std::min(stop_at_, scheduled) : stop_at_;
}

void TrainingLoop::fit_into(double seconds, int most_steps) {
  const TrainConfig& config = trainer_.config;
  if (config.schedule.policy != Policy::cosine || config.schedule.hold == 0) {
    fail(ErrorKind::cfg, {trainer_.snapshot().blueprint().file()},
         "only a schedule with policy=cosine and cosine_hold can be fitted into a time; 'dusknet new' writes one");
  }
  constexpr double kForwardShare = 1.0 / 3, kMeasuredImages = 128;
  const double validation_steps = (validated_samples() + kMeasuredImages) * kForwardShare / config.batch;
  const double spent = writer_.history().empty() ? 0 : writer_.history().back().seconds;
  budget_.emplace(seconds - spent, most_steps, validate_every_, validation_steps);
}

void TrainingLoop::revise_length() {
  Schedule& schedule = trainer_.config.schedule;
  if (!budget_ || !TimeBudget::is_open(schedule, trainer_.state.step)) return;
  schedule.max_batches = budget_->length(schedule, trainer_.state.step);
  ranks_.broadcast(schedule.max_batches);
}

bool TrainingLoop::is_validated(int step) const {
  return data_.valid.size() > 0 && (step % validate_every_ == 0 || step == last_step());
}

void TrainingLoop::keep_if_best(const Parameters& parameters, double score) {
  if (score < trainer_.state.best_score) return;
  trainer_.state.best_score = score;
  if (ranks_.is_root()) writer_.write_best(parameters, trainer_.state.images_seen);
}

void TrainingLoop::consider_start(Parameters& parameters) {
  if (data_.valid.size() == 0) return;
  const std::optional<double> score = trainer_.score(parameters, rules, request_.should_stop);
  if (!score) return;
  request_.on_note(formatted("the starting weights' {} is {:.4f}", trainer_.metric().name, *score));
  keep_if_best(parameters, *score);
}

std::optional<double> TrainingLoop::validate() {
  const Stopwatch clock;
  const std::optional<double> score = trainer_.validate(rules, request_.should_stop);
  if (score) keep_if_best(trainer_.snapshot(), *score);
  if (budget_) budget_->count_validation(clock.seconds());
  return score;
}

void TrainingLoop::save() {
  trainer_.take_snapshot();
  if (ranks_.is_root()) writer_.save(trainer_, trainer_.state.step == last_step());
  saved_step_ = trainer_.state.step;
}

void TrainingLoop::take_steps() {
  constexpr double kMostUnsavedSeconds = 300;
  const int& step = trainer_.state.step;
  const std::vector<StepRecord>& history = writer_.history();
  const bool resumed = ranks_.anyone(!history.empty());
  if (resumed) saved_step_ = step;
  // A run that was stopped during a validation does that first.
  if (ranks_.anyone(!history.empty() && !history.back().score) && is_validated(step)) {
    if (const std::optional<double> score = validate(); score && ranks_.is_root()) writer_.log_last_score(*score);
    save();
  }

  const auto must_end = [&] {
    return ranks_.anyone(step >= last_step() || trainer_.failure || request_.should_stop());
  };
  const double earlier_seconds = history.empty() ? 0 : history.back().seconds;
  const int first_step = step;
  const Stopwatch clock;
  Stopwatch unsaved;
  bool ending = must_end();
  if (!ending) trainer_.begin();
  while (!ending) {
    const Stopwatch lap;
    // A budget never shortens the run to the step under way.
    std::optional<StepRecord> record = trainer_.step(/*is_last=*/step + 1 == last_step());
    if (!record) break;
    if (budget_) budget_->count_step(lap.seconds());
    revise_length();
    if (is_validated(step)) record->score = validate();
    record->seconds = earlier_seconds + clock.seconds();
    if (ranks_.is_root()) trainer_.holding_failure([&] { writer_.log(*record); });
    trainer_.holding_failure([&] { request_.on_step(progress_of(*record, last_step())); });
    ending = must_end();
    const bool saves_by_count = trainer_.config.kept_views == 0 || request_.save_every != TrainOptions().save_every;
    // The first step is saved too: a full disk shows at once, and not hours later.
    if (ranks_.anyone(writer_.keeps(step) || record->score || saved_step_ == 0 ||
                      (saves_by_count && step % request_.save_every == 0) || unsaved.seconds() > kMostUnsavedSeconds)) {
      const Stopwatch saving;
      save();
      if (budget_ && !record->score) budget_->count_save(saving.seconds() / request_.save_every);
      unsaved = {};
    }
  }
  if (step > std::max(first_step, saved_step_)) save();
}

void TrainingLoop::run() {
  try {
    take_steps();
  } catch (const Diverged& error) {
    if (saved_step_ == 0) fail(ErrorKind::training, {}, "{}. Nothing was saved", error.what());
    fail(ErrorKind::training, {}, "{}. The checkpoint of step {} is kept in {}", error.what(), saved_step_,
         writer_.folder());
  }
  ranks_.anyone(true);  // an error ends every rank, so none may leave before the root has saved
  if (trainer_.failure) std::rethrow_exception(trainer_.failure);
}

}  // namespace dusknet
