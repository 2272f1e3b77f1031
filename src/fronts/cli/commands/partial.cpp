#include "engine/core/file.h"
#include "engine/core/text.h"
#include "engine/network/weights_file.h"
#include "fronts/cli/commands/command.h"
#include "fronts/cli/outputs.h"

namespace dusknet {

int run_partial(CLI::App& app, int argc, char** argv) {
  ModelArguments model;
  std::vector<std::string> words;
  add_model(app, model);
  add_words_after_model(app, "OUT_AND_N", words, "The file to write, and how many layers it gets");
  app.parse(argc, argv);
  take_weights(model, words, 2, 2);
  const std::string& out = words[0];
  const double count = parse_number(words[1]).value_or(0);
  if (count < 1 || count > 1 << 30 || count != std::trunc(count))
    throw CLI::ValidationError("N must be a whole number of layers");
  const auto layers = static_cast<int>(count);

  const ModelFiles files = model.files();
  Engine engine(read_blueprint(files, model.options), {.threads = 1});
  if (layers > engine.blueprint.size())
    fail(ErrorKind::argument, {model.path}, "has only {} layers, not {}", engine.blueprint.size(), layers);
  require_apart(out, files.weights);
  LoadedWeights loaded;
  if (files.has_tensors) {
    load_weights(engine.parameters, files, warn);
  } else {
    InputFile file(files.weights);
    loaded = load_some_weights(engine.parameters, file, engine.blueprint, warn,
                               /*lenient=*/true);  // it is one of Darknet's commands
  }
  if (!loaded.fresh_layers.empty() && loaded.fresh_layers[0] < layers)
    fail(ErrorKind::weights, {files.weights}, "holds only the first {} layers, not {}", loaded.fresh_layers[0], layers);
  make_room(out, Path(out).extension() == ".weights" ? ".weights" : formatted(".{}", layers));  // as in yolov4.conv.137
  save_weights(engine.parameters, out, 0, layers);
  note(formatted("wrote layers 0 to {} to {}", layers - 1, out));
  return 0;
}

}  // namespace dusknet
