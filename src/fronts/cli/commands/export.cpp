#include "tools/onnx/export.h"
#include "fronts/cli/commands/command.h"
#include "fronts/cli/outputs.h"

namespace dusknet {

int run_export(CLI::App& app, int argc, char** argv) {
  ModelArguments model;
  std::vector<std::string> words;
  ExportOptions options;
  add_model(app, model);
  add_words_after_model(app, "OUT", words, "The .onnx file to write");
  app.add_flag("--raw", options.raw, "End at the heads' inputs, and not at decoded boxes and scores");
  add_flag_for(app,
               {.name = "batch", .help = "Fix the batch at this many images; by default it is free", .most = 1 << 20},
               options.batch);
  app.add_flag("--nms", options.nms, "For a detector: take a picture's bytes, and give its final boxes")
      ->excludes("--raw", "--batch");
  app.parse(argc, argv);
  take_weights(model, words, 1, 1);
  const std::string& out = words[0];

  make_room(out);
  const ModelFiles files = model.files();
  require_apart(out, model.path);
  check_exportable(read_blueprint(files, {.width = model.options.width, .height = model.options.height}));
  const OpenModel opened(files, model.options);
  const Shape input = opened.engine.blueprint.input();
  opened.export_onnx(out, input, options);
  note(formatted("wrote {}, for inputs of {}", out, to_string(input)));
  return 0;
}

}  // namespace dusknet
