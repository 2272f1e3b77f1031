#include "fronts/cli/jobs.h"

#include "engine/core/platform/path.h"
#include "fronts/cli/commands/command.h"
#include "fronts/cli/outputs.h"
#include "fronts/cli/platform/system.h"
#include "fronts/cli/ranks/ranks.h"
#include "tools/formats/files.h"

namespace dusknet {
namespace {

class StepReporter {
 public:
  bool operator()(const TrainProgress& progress) {
    constexpr int kSmoothedSteps = 10;
    if (!bar_) bar_.emplace("training", progress.step);
    const double weight = 1.0 / std::min(++steps_, kSmoothedSteps);
    const auto smoothed = [&](const std::string& name, double latest) {
      return means_[name] += weight * (latest - means_[name]);
    };
    const double loss = smoothed("loss", progress.loss);
    std::string parts;
    for (const auto& [name, part] : progress.loss_parts)
      append_item(parts, formatted("{} {:.3g}", name, smoothed(name, part)));
    if (progress.score)
      print("step {}: loss {:.4g}{}, {} {:.4f}\n", progress.step, loss, parts.empty() ? "" : " (" + parts + ")",
            progress.metric, *progress.score);
    bar_->update(progress.step, progress.last_step,
                 formatted("loss {:.4g}  rate {:.3g}", loss, progress.learning_rate));
    return true;
  }

 private:
  int steps_ = 0;
  std::map<std::string, double> means_;  // running ones, of the loss and its parts
  std::optional<ProgressBar> bar_;
};

}  // namespace

int train_on_console(RunRequest request) {
  const Stopwatch clock;
  Communicator& ranks = process_ranks();
  request.options = local_share(request.options);
  stop_gently_on_signals();
  ProgressBar reading("reading images"), keeping("running the frozen layers");
  StepReporter reporter;
  request.on_note = note;
  request.on_step = std::ref(reporter);
  request.should_stop = interrupted;
  request.on_reading = std::ref(reading);
  request.on_keeping = std::ref(keeping);
  const RunOutcome outcome = run_training(request, ranks);
  const std::string folder = Path(outcome.last_weights).parent_path();
  if (outcome.did_nothing) {
    note(
        formatted("the run is at step {}, so there is nothing to do; to train it further, give --weights RUN --out NEW "
                  "in place of --resume",
                  outcome.step));
    return 0;
  }
  if (outcome.last_step == 0) {
    note("stopped before the first step");
  } else if (outcome.step < outcome.last_step) {
    note(formatted("stopped and saved at step {}; continue with {}", outcome.step,
                   request.darknet ? outcome.last_weights : "--resume"));
  } else if (outcome.report.empty() && !request.darknet) {
    note(formatted("stopped and saved after the last step, {}; --resume writes the report", outcome.step));
  } else {
    note(formatted("done at step {}, after {}; see {}", outcome.step, duration_text(clock.seconds()),
                   request.darknet ? folder : outcome.report));
    return 0;
  }
  return kFailed;
}

int run_train(CLI::App& app, int argc, char** argv) {
  RunRequest request{{}, console_options()};
  std::string preview;
  app.add_option("DATA", request.more_data, "Datasets. A cfg of your own may come first")->required()->type_name("");
  add_flags(app, train_fields(), request);
  add_flags(app, model_fields(), request.options);
  app.add_option("--preview", preview, "Draw a few augmented batches there, and do not train")->type_name("DIR");
  app.get_option("--weights-cfg")->needs("--weights");
  app.parse(argc, argv);
  std::tie(request.cfg, request.data) = take_cfg_and_data(request.more_data);
  request.on_note = note;

  if (preview.empty()) return train_on_console(request);
  if (!process_ranks().is_root()) return 0;
  preview_training(request, [&](const Bitmap& sample, const std::string& name) {
    make_folder(preview);
    make_room(formatted("{}/{}", preview, name));
    save_bitmap(sample, formatted("{}/{}", preview, name));
  });
  note(formatted("drew samples of the first steps in {}", preview));
  return 0;
}

}  // namespace dusknet
