#include "fronts/cli/console.h"
#include "fronts/cli/datasets.h"
#include "tools/setup/adapt_cfg.h"

namespace dusknet {
namespace {

struct AnchorsCommand final : Command {
  ModelArguments model;
  DataChoices choices;
  std::string path;

  void declare(Flags& flags) override {
    model.declare(flags);
    declare_data(flags, choices);
  }

  void read(Words& words) override {
    model.read(words, WeightsWord::none);
    path = words.take("DATA");
  }

  int run() override {
    const Blueprint blueprint = model.blueprint();
    if (!blueprint.is_detector() || blueprint.head(blueprint.heads().back()).is_anchor_free())
      fail(ErrorKind::cfg, {model.path}, "has no [yolo] or [region] layer, and so no anchors");
    const Anchors anchors = fit_anchors(training_labels(path, choices, blueprint, model.hardware).train, blueprint);
    note(formatted("at {}x{}, a box's best anchor has a mean IoU of {:.3f}", blueprint.input().w, blueprint.input().h,
                   anchors.mean_iou));
    print("anchors={}\n", anchors.text(!blueprint.head(blueprint.heads().back()).is_region()));
    return 0;
  }
};

}  // namespace

std::unique_ptr<Command> anchors_command() { return std::make_unique<AnchorsCommand>(); }

}  // namespace dusknet
