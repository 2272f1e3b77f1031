#include "dusknet/train.h"

#include "fronts/api/requests.h"
#include "tools/setup/training_run.h"

namespace dusknet {

TrainProgress train(const std::string& cfg_path, const std::string& data, const TrainOptions& run,
                    const Options& options) {
  if (run.steps < 0 || run.validate_every < 0 || run.save_every < 1 || run.cache_mb < 0 ||
      run.seed > std::uint64_t{1} << 53)
    fail(ErrorKind::argument, {},
         "save_every must be positive, the other counts not negative, and the seed at most 2^53");
  if (!(run.minutes >= 0 && run.epochs >= 0)) fail(ErrorKind::argument, {}, "minutes and epochs must not be negative");
  const RunRequest request{
      .cfg = cfg_path,
      .data = data,
      .out = run.out,
      .weights = run.weights,
      .weights_cfg = run.weights_cfg,
      .size = input_size(options),
      .hardware = hardware(options),
      .seed = run.seed,
      .loop = {.stop_at = run.steps, .validate_every = run.validate_every, .save_every = run.save_every},
      .resume = run.resume,
      .cache_mb = run.cache_mb,
      .choices = data_choices(run.holdout, run.format, run.background),
      .model = run.model,
      .minutes = run.minutes,
      .epochs = run.epochs,
      .flip = run.flip};
  TrainProgress progress;
  bool stopped = false;
  RunListener listener{{.warn = warner(options), .note = run.on_note ? run.on_note : ignore_warning}};
  listener.fetch = options.fetch;
  listener.on_step = [&](const StepRecord& record, int last_step) {
    progress = {.step = record.step,
                .last_step = last_step,
                .loss = record.loss.total(),
                .learning_rate = record.rate,
                .score = record.score};
    if (run.on_step && !run.on_step(progress)) stopped = true;
  };
  listener.should_stop = [&] { return stopped = stopped || (run.should_stop && run.should_stop()); };
  const RunOutcome outcome = run_training(request, listener);
  progress.step = outcome.step;
  progress.last_step = outcome.last_step;
  return progress;
}

TrainProgress train(const std::string& data, const TrainOptions& run, const Options& options) {
  return train("", data, run, options);
}

}  // namespace dusknet
