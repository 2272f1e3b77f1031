#include <filesystem>

#include "engine/core/file.h"
#include "fronts/cli/console.h"
#include "fronts/cli/datasets.h"
#include "tools/setup/adapt_cfg.h"

namespace dusknet {
namespace {

struct NewCommand final : Command {
  ModelArguments model;
  DataChoices choices;
  std::string path, out;
  AdaptOptions options;

  void declare(Flags& flags) override {
    model.declare(flags);
    declare_data(flags, choices);
    flags.flag("--darknet-recipe", options.darknet_recipe,
               "Keep the template's optimiser and losses, so that Darknet can train it too");
    declare_flip(flags, options.flip);
    flags.number("--steps", options.steps, 1, 1 << 30,
                 "max_batches; by default 100 epochs, or 30 for a classifier, and at least 1000");
  }

  void read(Words& words) override {
    model.read(words, WeightsWord::none);
    path = words.take("DATA");
    out = words.take("OUT");
  }

  int run() override {
    if (is_file(out)) fail(ErrorKind::io, {out}, "already exists; choose another name, or delete it");
    const Blueprint blueprint = model.blueprint();
    const Dataset data = training_labels(path, choices, blueprint, model.hardware);
    const Blueprint adapted = adapt_cfg(blueprint.spec(), blueprint, data, options);
    make_folder(made_absolute(out).parent_path());
    write_file(out, adapted.spec().text());
    const TrainConfig config = adapted.training();
    note(
        formatted("wrote {0}: {1} classes, {2} steps of {3} images\nnext: dusknet train {0} {4} [--weights PRETRAINED "
                  "--weights-cfg {5}]",
                  out, data.classes(), config.schedule.max_batches, config.batch, path, model.path));
    return 0;
  }
};

}  // namespace

std::unique_ptr<Command> new_command() { return std::make_unique<NewCommand>(); }

}  // namespace dusknet
