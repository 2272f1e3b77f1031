#include "engine/network/weights_file.h"
#include "fronts/cli/commands/command.h"
#include "tools/data/layout/folders.h"
#include "tools/formats/files.h"

namespace dusknet {

int run_import(CLI::App& app, int argc, char** argv) {
  ModelArguments model;
  std::vector<std::string> words;
  add_model(app, model);
  add_words_after_model(app, "FOLDER", words, "Where to write it");
  app.add_option("--names", model.options.names, "Class names, one on each line, in place of the file's own")
      ->type_name("FILE");
  app.parse(argc, argv);
  take_weights(model, words, 1, 1);
  const std::string& out = words[0];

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
  const RunRecord record{.request = {.holdout = 0},
                         .threshold = opened.run.threshold,
                         .task = blueprint.task(),
                         .photo_size = opened.run.photo_size,
                         .sought_class = opened.run.sought_class};
  if (record.threshold || record.sought_class == 0) write_file(out + "/run.json", record.text());
  note(formatted("wrote {}: {} layers, {} classes, for inputs of {}", out, blueprint.size(), blueprint.classes(),
                 to_string(blueprint.input())));
  return 0;
}

}  // namespace dusknet
