#include "fronts/cli/commands/train.h"

#include "engine/core/platform/path.h"
#include "fronts/cli/console.h"
#include "fronts/cli/datasets.h"
#include "fronts/cli/download.h"
#include "fronts/cli/model_arguments.h"
#include "fronts/cli/outputs.h"
#include "fronts/cli/platform/system.h"
#include "fronts/cli/ranks/ranks.h"
#include "tools/model/builtin_models.h"

namespace dusknet {
namespace {

class StepReporter {
 public:
  void operator()(const StepRecord& record, int last_step) {
    constexpr int kSmoothedSteps = 10;
    if (!bar_) bar_.emplace("training", record.step);
    const double weight = 1.0 / std::min(++steps_, kSmoothedSteps);
    Loss next;
    next.add(loss_, 1 - weight);
    next.add(record.loss, weight);
    loss_ = next;
    if (record.score) {
      const std::string parts =
          formatted(" (box {:.3g}, objectness {:.3g}, class {:.3g})", loss_.box, loss_.objectness, loss_.classes);
      print("step {}: loss {:.4g}{}, {} {:.4f}\n", record.step, loss_.total(), is_of_boxes(record.metric) ? parts : "",
            metric_name(record.metric), *record.score);
    }
    bar_->update(record.step, last_step, formatted("loss {:.4g}  rate {:.3g}", loss_.total(), record.rate));
  }

 private:
  int steps_ = 0;
  Loss loss_;  // a running mean
  std::optional<ProgressBar> bar_;
};

struct TrainCommand final : Command {
  RunRequest request;
  std::string preview;

  void declare(Flags& flags) override {
    LoopOptions& training = request.loop;
    declare_hardware(flags, request.size, request.hardware);
    declare_data(flags, request.choices);
    std::vector<std::string> models;
    for (const BuiltinModel& model : builtin_models()) models.emplace_back(model.name);
    flags.choice("--model", models, "Without a CFG: the network, by default yolox-nano, or classify-medium",
                 [this](int index) { request.model = builtin_models()[index].name; });
    declare_normalization(flags, request.normalization);
    flags.size("--window", request.window,
               "Without a CFG: the part of a detector's input that a training sample shows");
    flags.number("--freeze", request.frozen_stride, 1, 1 << 10,
                 "Without a CFG: leave the pretrained layers alone down to this stride");
    declare_flip(flags, request.flip);
    flags.number("--minutes", request.minutes, 0.01, 1e6, "Fit the whole schedule into this time");
    flags.number("--epochs", request.epochs, 0.01, 1e6, "As --steps, in passes over the training set");
    flags.text("--weights", "FROM", request.weights,
               "Start from a run's folder, an .onnx, .weights or safetensors file, hf:OWNER/NAME, or none");
    flags.text("--weights-cfg", "FILE", request.weights_cfg,
               "The cfg that those weights were trained with, if it is another");
    flags.text("--out", "DIR", request.out, "The run's folder (default runs/<the name of CFG, or else of DATA>)");
    flags.number("--steps", training.stop_at, 1, 1 << 30,
                 "The run's length; with a CFG or --resume, stop there and leave the schedule alone");
    flags.number("--seed", request.seed, 0, 0x1p53, "Decides every random choice (default 0)");
    flags.flag("--resume", request.resume, "Continue exactly from the folder's last.ckpt");
    flags.number("--validate-every", training.validate_every, 1, 1 << 30,
                 "Steps between validations; by default they take little of the time");
    flags.number("--save-every", training.save_every, 1, 1 << 30, "Steps between checkpoints");
    flags.number("--cache", request.cache_mb, 0, 1 << 30, "MB of decoded images to keep in memory");
    flags.text("--preview", "DIR", preview, "Draw a few augmented batches there, and do not train");
  }

  void read(Words& words) override {
    if ((words.left() > 1 && !is_dataset(words.peek())) || words.peek().ends_with(".cfg"))
      request.cfg = words.take("CFG");
    request.data = words.take("DATA");
    while (words.left() > 0) request.more_data.push_back(words.take("DATA"));
    if (!request.weights_cfg.empty() && request.weights.empty()) throw WrongUsage("--weights-cfg requires --weights");
  }

  int run() override {
    if (preview.empty()) return train_on_console(request);
    if (!process_ranks().is_root()) return 0;
    preview_training(request, {{.warn = warn, .note = note}, [](int, int) {}, curl_downloader().fetch},
                     [&](const Bitmap& sample, const std::string& name) {
                       make_folder(preview);
                       require_replaceable(formatted("{}/{}", preview, name), Output::drawing);
                       save_bitmap(sample, formatted("{}/{}", preview, name));
                     });
    note(formatted("drew samples of the first steps in {}", preview));
    return 0;
  }
};

}  // namespace

int train_on_console(RunRequest request) {
  const Stopwatch clock;
  Communicator& ranks = process_ranks();
  request.hardware = local_share(request.hardware);
  stop_gently_on_signals();
  ProgressBar reading("reading images");
  StepReporter reporter;
  RunListener listener{{.warn = warn, .note = note, .on_step = std::ref(reporter), .should_stop = interrupted}};
  listener.on_reading = std::ref(reading);
  listener.fetch = curl_downloader().fetch;
  const RunOutcome outcome = run_training(request, listener, ranks);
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

std::unique_ptr<Command> train_command() { return std::make_unique<TrainCommand>(); }

}  // namespace dusknet
