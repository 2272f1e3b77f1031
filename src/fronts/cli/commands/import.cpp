#include "engine/network/weights_file.h"
#include "fronts/cli/console.h"
#include "fronts/cli/model_arguments.h"
#include "tools/data/layout/folders.h"

namespace dusknet {
namespace {

struct ImportCommand final : Command {
  ModelArguments model;
  std::string out;

  void declare(Flags& flags) override {
    model.declare(flags);
    flags.text("--names", "FILE", model.names, "Class names, one on each line, in place of the file's own");
  }

  void read(Words& words) override {
    model.read(words, WeightsWord::required);
    out = words.take("FOLDER");
  }

  int run() override {
    if (is_file(out) || !folder_entries(out).empty())
      fail(ErrorKind::io, {out}, "is there already, and is not an empty folder; choose another name");
    const OpenModel opened = model.open();
    const Blueprint& blueprint = opened.engine.blueprint;
    make_folder(out);
    write_file(out + "/model.cfg", blueprint.spec().text());
    save_weights(opened.engine.parameters, out + "/model.weights", 0, blueprint.size());
    std::string lines;
    for (const std::string& name : opened.names) lines += name + '\n';
    if (opened.named) write_file(out + "/classes.names", lines);
    if (opened.run.threshold) write_file(out + "/run.json", RunRecord{.threshold = opened.run.threshold}.text());
    note(formatted("wrote {}: {} layers, {} classes, for inputs of {}", out, blueprint.size(), blueprint.classes(),
                   to_string(blueprint.input())));
    return 0;
  }
};

}  // namespace

std::unique_ptr<Command> import_command() { return std::make_unique<ImportCommand>(); }

}  // namespace dusknet
