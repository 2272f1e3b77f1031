#include "tools/onnx/export.h"
#include "fronts/cli/console.h"
#include "fronts/cli/model_arguments.h"
#include "fronts/cli/outputs.h"

namespace dusknet {
namespace {

struct ExportCommand final : Command {
  ModelArguments model;
  std::string out;
  ExportOptions options;

  void declare(Flags& flags) override {
    model.declare(flags);
    flags.flag("--raw", options.raw, "End at the heads' inputs, and not at decoded boxes and scores");
    flags.number("--batch", options.batch, 1, 1 << 20, "Fix the batch at this many images; by default it is free");
  }

  void read(Words& words) override {
    model.read(words, WeightsWord::required);
    out = words.take("OUT");
  }

  int run() override {
    require_replaceable(out, Output::onnx);
    const ModelFiles files = model.files();
    if (same_file(out, model.path)) refuse_to_replace(out);
    check_exportable(read_blueprint(files, model.size, ignore_warning));
    const OpenModel opened(files, model.size, model.hardware, warn);
    const Shape input = opened.engine.blueprint.input();
    opened.export_onnx(out, input, options);
    note(formatted("wrote {}, for inputs of {}", out, to_string(input)));
    return 0;
  }
};

}  // namespace

std::unique_ptr<Command> export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace dusknet
