#include "engine/core/file.h"
#include "fronts/cli/model_arguments.h"
#include "fronts/cli/outputs.h"
#include "tools/formats/npy.h"

namespace dusknet {
namespace {

struct ForwardCommand final : Command {
  ModelArguments model;
  std::string input_path, out;
  std::vector<int> layers;

  void declare(Flags& flags) override {
    model.declare(flags);
    flags.text("--input", "FILE", input_path, "A .npy file of float32, NCHW; the network is resized to fit");
    flags.text("--out", "DIR", out, "Where to write <layer>.npy");
    flags.integers("--layers", layers, "Layer numbers (default: the outputs)");
  }

  void read(Words& words) override {
    model.read(words, WeightsWord::optional);
    if (input_path.empty() || out.empty()) throw WrongUsage("--input and --out are required");
  }

  int run() override {
    const Array input = read_npy(input_path);
    model.size = {input.shape.w, input.shape.h};
    OpenModel opened = model.open();
    if (layers.empty()) layers = opened.engine.blueprint.outputs();
    const auto path = [&](int layer) { return formatted("{}/{}.npy", out, layer); };
    for (const int layer : layers) {
      require_replaceable(path(layer), Output::npy);
      if (same_file(path(layer), input_path)) refuse_to_replace(input_path);
    }
    Runner network(opened.engine.parameters, {.outputs = layers, .exact = opened.exact_tensors});
    network.resize(input.shape);
    make_folder(out);
    network.set_input_channels_first(input.values);
    network.forward();
    for (const int layer : layers) {
      Array output{network.shape(layer), {}};
      network.read_output(layer, output.values);
      write_npy(path(layer), output);
    }
    return 0;
  }
};

}  // namespace

std::unique_ptr<Command> forward_command() { return std::make_unique<ForwardCommand>(); }

}  // namespace dusknet
