#include <filesystem>

#include "fronts/cli/commands/command.h"
#include "tools/formats/files.h"
#include "tools/setup/adapt_cfg.h"

namespace dusknet {

int run_new(CLI::App& app, int argc, char** argv) {
  ModelArguments model;
  TrainOptions request;
  AdaptOptions options;
  std::string path, out;
  add_model(app, model);
  app.add_option("DATA", path)->required()->type_name("");
  app.add_option("OUT", out, "The cfg to write")->required()->type_name("");
  add_flags(app, recipe_fields(), request);
  app.add_flag("--darknet-recipe", options.darknet_recipe,
               "Keep the template's optimiser and losses, so that Darknet can train it too");
  add_flag_for(
      app, {.name = "steps", .help = "max_batches; by default 100 epochs, or 30 for a classifier, and at least 1000"},
      options.steps);
  app.parse(argc, argv);
  options.flip = request.flip;

  if (is_file(out)) fail(ErrorKind::io, {out}, "already exists; choose another name, or delete it");
  const Blueprint blueprint = model.blueprint();
  if (blueprint.is_detector() && blueprint.head(blueprint.heads()[0]).is_anchor_free() && !takes_our_loss(blueprint))
    fail(ErrorKind::argument, {model.path},
         "is made for prediction, and is no template; give it to 'dusknet train DATA' after --weights, and take that "
         "run's model.cfg");
  const Dataset data = training_labels(path, request, blueprint, model.options.threads);
  const Blueprint adapted = adapt_cfg(blueprint.spec(), blueprint, data, options);
  make_folder(made_absolute(out).parent_path());
  write_file(out, adapted.spec().text());
  const TrainConfig& config = adapted.training();
  note(
      formatted("wrote {0}: {1} classes, {2} steps of {3} images\nnext: dusknet train {0} {4} [--weights PRETRAINED "
                "--weights-cfg {5}]",
                out, data.classes(), config.schedule.max_batches, config.batch,
                request.task.empty() ? path : formatted("{} --task {}", path, request.task), model.path));
  return 0;
}

}  // namespace dusknet
