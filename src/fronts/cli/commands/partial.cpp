#include "engine/core/file.h"
#include "engine/network/weights_file.h"
#include "fronts/cli/console.h"
#include "fronts/cli/model_arguments.h"
#include "fronts/cli/outputs.h"

namespace dusknet {
namespace {

// Nothing tells an earlier output from another file of first layers, so those are kept under another name.
bool holds_first_layers(const std::string& path) {
  try {
    InputFile file(path);
    std::array<std::int32_t, 5> header{};
    file.read(header.data(), sizeof header);
    return header == std::array<std::int32_t, 5>{0, 2, 5, 0, 0};  // the version, and no images seen
  } catch (const Error&) {
    return false;
  }
}

struct PartialCommand final : Command {
  ModelArguments model;
  std::string out;
  int layers = 0;

  void declare(Flags& flags) override { model.declare(flags); }

  void read(Words& words) override {
    model.read(words, WeightsWord::required);
    out = words.take("OUT");
    layers = static_cast<int>(Flags::Numbers{.least = 1, .most = 1 << 30, .whole = true}.parse(words.take("N"), "N"));
  }

  int run() override {
    const ModelFiles files = model.files();
    Engine engine(read_blueprint(files, model.size, warn), {.threads = 1});
    if (layers > engine.blueprint.size())
      fail(ErrorKind::argument, {model.path}, "has only {} layers, not {}", engine.blueprint.size(), layers);
    if (is_file(out) && (!holds_first_layers(out) || same_file(out, files.weights))) refuse_to_replace(out);
    LoadedWeights loaded;
    if (files.has_tensors) {
      load_weights(engine.parameters, files, warn);
    } else {
      InputFile file(files.weights);
      loaded = load_some_weights(engine.parameters, file, engine.blueprint, warn);
    }
    if (!loaded.fresh_layers.empty() && loaded.fresh_layers[0] < layers)
      fail(ErrorKind::weights, {files.weights}, "holds only the first {} layers, not {}", loaded.fresh_layers[0],
           layers);
    if (is_file(out)) move_aside(out);
    save_weights(engine.parameters, out, 0, layers);
    note(formatted("wrote layers 0 to {} to {}", layers - 1, out));
    return 0;
  }
};

}  // namespace

std::unique_ptr<Command> partial_command() { return std::make_unique<PartialCommand>(); }

}  // namespace dusknet
