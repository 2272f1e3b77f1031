#include "fronts/cli/commands/command.h"
#include "tools/setup/adapt_cfg.h"

namespace dusknet {

int run_anchors(CLI::App& app, int argc, char** argv) {
  ModelArguments model;
  TrainOptions request;
  std::string path;
  add_model(app, model);
  app.add_option("DATA", path)->required()->type_name("");
  add_flags(app, data_fields<TrainOptions>(), request);
  app.parse(argc, argv);

  const Blueprint blueprint = model.blueprint();
  if (!blueprint.is_detector() || blueprint.head(blueprint.heads().back()).is_anchor_free())
    fail(ErrorKind::cfg, {model.path}, "has no [yolo] or [region] layer, and so no anchors");
  const Anchors anchors =
      fit_anchors(training_labels(path, request, blueprint, model.options.threads).train, blueprint);
  note(formatted("at {}x{}, a box's best anchor has a mean IoU of {:.3f}", blueprint.input().w, blueprint.input().h,
                 anchors.mean_iou));
  print("anchors={}\n", anchors.text(!blueprint.head(blueprint.heads().back()).is_region()));
  return 0;
}

}  // namespace dusknet
