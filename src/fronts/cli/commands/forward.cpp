#include "fronts/cli/commands/command.h"
#include "fronts/cli/outputs.h"
#include "tools/formats/files.h"
#include "tools/formats/npy.h"

namespace dusknet {

int run_forward(CLI::App& app, int argc, char** argv) {
  ModelArguments model;
  std::vector<std::string> words;
  std::string input_path, out;
  std::vector<int> layers;
  add_model(app, model);
  app.add_option("WEIGHTS", words, "After a cfg that has parameters")->type_name("");
  app.add_option("--input", input_path, "A .npy file of float32, NCHW; the network is resized to fit")
      ->required()
      ->type_name("FILE");
  app.add_option("--out", out, "Where to write <layer>.npy")->required()->type_name("DIR");
  app.add_option("--layers", layers, "Layer numbers (default: the outputs)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(number_from(-1, 1 << 30))
      ->type_name("I,J");
  app.parse(argc, argv);
  take_weights(model, words, 0, 0);

  const Array input = read_npy(input_path);
  model.options.width = input.shape.w;
  model.options.height = input.shape.h;
  OpenModel opened = model.open();
  if (layers.empty()) layers = opened.engine.blueprint.outputs();
  const auto path = [&](int layer) { return formatted("{}/{}.npy", out, layer); };
  for (const int layer : layers) {
    make_room(path(layer));
    require_apart(path(layer), input_path);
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

}  // namespace dusknet
