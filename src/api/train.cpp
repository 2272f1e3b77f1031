#include "dusknet/train.h"

#include "api/arguments.h"
#include "train/trainer.h"

namespace dusknet {

TrainProgress train(const std::string& cfg_path, const std::string& data, const TrainOptions& run,
                    const Options& options) {
  if (run.steps < 0 || run.validate_every < 0 || run.save_every < 1 || run.cache_mb < 0 ||
      run.seed > std::uint64_t{1} << 53)
    fail(ErrorKind::argument, {},
         "save_every must be positive, the other counts not negative, and the seed at most 2^53");
  const Warn warn = warner(options);
  const RunFolder folder = RunFolder::own(run.out, cfg_path, run.resume);
  Engine engine(blueprint_from_file(cfg_path, options), hardware(options), true);
  check_trainable(engine.blueprint, warn);
  folder.check();
  if (!run.resume) start_parameters(engine.parameters, run.seed, run.weights, run.weights_cfg, warn);

  bool stopped = false;
  const auto should_stop = [&] { return stopped = stopped || (run.should_stop && run.should_stop()); };
  Dataset dataset = read_dataset(data, engine.blueprint, {});
  decode_all(dataset, static_cast<size_t>(run.cache_mb) << 20, engine.pool, [&](int, int) { return !should_stop(); });
  dataset.require_sound(warn);
  if (stopped) return {};

  Trainer trainer(engine, dataset, folder, {run.seed, run.steps, run.validate_every, run.save_every}, warn);
  TrainProgress progress{trainer.state().step, trainer.last_step()};
  trainer.run(
      [&](const StepRecord& record) {
        progress = {record.step, trainer.last_step(), record.loss.total(), record.rate, record.score};
        if (run.on_step && !run.on_step(progress)) stopped = true;
      },
      should_stop);
  return progress;
}

}  // namespace dusknet
