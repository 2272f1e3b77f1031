// The table of commands.

#include "engine/core/text.h"
#include "fronts/cli/commands/command.h"
#include "fronts/cli/darknet/darknet.h"
#include "fronts/cli/platform/system.h"
#include "fronts/cli/ranks/ranks.h"

namespace dusknet {
namespace {

constexpr const char* kFooter =
    R"(MODEL is a run's folder, an .onnx file, yolox-nano, or a cfg and then its weights.
Darknet's spellings work too: detect, detector test|demo|map|valid|train|calc_anchors, classifier predict|valid|train.

Examples:
  dusknet predict yolox-nano street.mp4 --draw drawn

  dusknet train my-photos --minutes 3
  dusknet predict runs/my-photos new-photos --draw drawn
  dusknet predict runs/my-photos street.mp4 --count 0,0.5,1,0.5 --draw drawn

  dusknet predict yolov4-tiny.cfg yolov4-tiny.weights photos/ --names coco.names --draw out/
  dusknet new yolov4-tiny.cfg my-data/ mine.cfg
  dusknet train mine.cfg my-data/ --weights yolov4-tiny.weights --weights-cfg yolov4-tiny.cfg

Exit status: 0 success, 1 bad input or a failed run, 2 wrong usage.)";

struct CommandEntry {
  const char *name, *usage, *help;
  Command* run;
};

constexpr CommandEntry kCommands[] = {
    {"train", "[CFG] DATA...", "Train a model on labelled pictures, or continue a run", run_train},
    {"predict", "MODEL INPUT... (images, videos, folders, .txt lists, cameras or stream addresses)",
     "Find the objects in images or video, or classify them", run_predict},
    {"eval", "MODEL DATA...", "Measure accuracy or mAP on the validation set", run_eval},
    {"check", "[CFG] DATA...", "List every problem that would spoil training, and count the classes", run_check},
    {"new", "CFG DATA OUT.cfg", "Write a copy of CFG with classes, filters, anchors and schedule fitted to a dataset",
     run_new},
    {"anchors", "CFG DATA", "Fit anchors to a dataset's boxes", run_anchors},
    {"partial", "MODEL OUT N", "Write the weights of the first N layers, for fine-tuning", run_partial},
    {"info", "(MODEL | CFG)", "Show the layers with their shapes, parameters, FLOPs and memory", run_info},
    {"forward", "(MODEL | CFG) --input X.npy --out DIR", "Run an array through the network, and write layers' outputs",
     run_forward},
    {"import", "MODEL FOLDER", "Write an ONNX file as a cfg, weights and names, to read or edit", run_import},
    {"export", "MODEL OUT.onnx", "Write the network as an ONNX file", run_export},
    {"bench", "(MODEL | CFG)", "Time the network on random data", run_bench}};

// Each command is an application of its own. As a subcommand, it would lose the words after a "--".
int run_command(int argc, char** argv) {
  const std::string first = argc > 1 ? argv[1] : "--help";
  const auto* const chosen = std::ranges::find(kCommands, first, &CommandEntry::name);
  CLI::App app("Trains and runs neural networks described by Darknet .cfg files.", "dusknet");
  app.allow_windows_style_options(false);  // or /photos would be a flag
  std::string usage;
  try {
    if (chosen != std::end(kCommands)) {
      usage = formatted("\nusage: dusknet {} {}", chosen->name, chosen->usage);
      app.name("dusknet " + first)->description(chosen->help);
      return chosen->run(app, argc - 1, argv + 1);
    }
    app.set_version_flag("--version", formatted("dusknet {}", version()));
    app.footer(kFooter);
    std::vector<std::string_view> names;
    for (const CommandEntry& entry : kCommands) {
      names.emplace_back(entry.name);
      app.add_subcommand(entry.name, entry.help);
    }
    if (argc == 1) throw WrongUsage(app.help());
    if (!first.starts_with('-'))
      throw CLI::ValidationError(formatted("'{}' is not a command{}", first, suggestion(first, names)));
    app.parse(argc, argv);
    throw CLI::ValidationError("name a command first");
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);  // --help or --version
    throw WrongUsage(formatted("{}{}\nRun with --help for more information.", error.what(), usage));
  }
}

int run(int argc, char** argv) {
  keep_secrets_of({argv + 1, argv + argc});
  try {
    const std::optional<int> as_darknet = run_darknet_spelling({argv + 1, argv + argc});
    return as_darknet ? *as_darknet : run_command(argc, argv);
  } catch (const WrongUsage& error) {
    note(error.what());
    return kWrongUsage;
  }
}

}  // namespace

}  // namespace dusknet

int main(int argc, char** argv) {
  dusknet::set_up_streams();
  int status = dusknet::kFailed;
  std::string failure;
  try {
    status = dusknet::run(argc, argv);
  } catch (const std::bad_alloc&) {
    failure = "out of memory; use a smaller size or batch, or more subdivisions";
  } catch (const std::exception& error) {
    failure = error.what();
  }
  dusknet::leave_ranks(failure);
  return status;
}
