#include "engine/network/plan.h"
#include "fronts/cli/commands/command.h"
#include "tools/formats/json.h"
#include "tools/train/train_step.h"

namespace dusknet {
namespace {

struct Totals {
  size_t parameters = 0, inference_bytes = 0, training_bytes = 0;
  double flops = 0;
};

size_t parameter_count(const Blueprint& blueprint, int layer) {
  return blueprint.stores_weights(layer) ? blueprint.weights(layer).values() : 0;
}

Totals add_up(const Blueprint& blueprint, const std::vector<LayerInfo>& infos) {
  Totals totals;
  for (int layer = 0; layer < blueprint.size(); ++layer) {
    totals.parameters += parameter_count(blueprint, layer);
    totals.flops += infos[layer].flops;
  }
  totals.inference_bytes =
      sizeof(float) * (totals.parameters + make_plan(blueprint, blueprint.input(), {blueprint.raw_outputs()}).floats);
  totals.training_bytes = training_bytes(blueprint);
  return totals;
}

std::string sources(const Layer& layer) {
  std::string list;
  for (const int source : layer.inputs) append_item(list, std::to_string(source));
  return list;
}

Json json_shape(Shape shape) { return {{"width", shape.w}, {"height", shape.h}, {"channels", shape.c}}; }

void print_json(const Blueprint& blueprint, const std::vector<LayerInfo>& infos, const Totals& totals) {
  Json all{{"input", json_shape(blueprint.input())},    {"classes", blueprint.classes()},
           {"parameters", totals.parameters},           {"flops", std::llround(totals.flops)},
           {"inference_bytes", totals.inference_bytes}, {"training_bytes", totals.training_bytes}};
  for (int i = 0; i < blueprint.size(); ++i) {
    const Layer& layer = blueprint.layer(i);
    all["layers"].push_back({{"index", i},
                             {"type", layer.kind},
                             {"line", layer.place.line},
                             {"inputs", layer.inputs},
                             {"output", json_shape(infos[i].output)},
                             {"parameters", parameter_count(blueprint, i)},
                             {"flops", std::llround(infos[i].flops)}});
  }
  print("{}\n", json_text(all, 2));
}

void print_table(const Blueprint& blueprint, const std::vector<LayerInfo>& infos, const Totals& totals) {
  constexpr const char* kRow = "{:>5}  {:<14} {:<34} {:>14} {:>11} {:>9}\n";
  print(kRow, "layer", "type", "options", "output WxHxC", "parameters", "MFLOP");
  print(kRow, "", "input", "", to_string(blueprint.input()), "", "");
  for (int i = 0; i < blueprint.size(); ++i) {
    const Layer& layer = blueprint.layer(i);
    std::string options = layer.inputs == std::vector{i - 1} ? "" : formatted("from {}", sources(layer));
    if (!layer.description().empty()) append_item(options, layer.description(), " ");
    const size_t parameters = parameter_count(blueprint, i);
    print(kRow, i, layer.kind, options, to_string(infos[i].output), parameters > 0 ? std::to_string(parameters) : "",
          infos[i].flops > 0 ? formatted("{:.1f}", infos[i].flops / 1e6) : "");
  }
  const auto megabytes = [](size_t bytes) { return static_cast<double>(bytes) / (1 << 20); };
  print("\n{} parameters, {:.3f} GFLOP an image\nweights and tensors: {:.1f} MB to predict", totals.parameters,
        totals.flops / 1e9, megabytes(totals.inference_bytes));
  if (totals.training_bytes > 0)
    print(", {:.1f} MB to train on {} at a time", megabytes(totals.training_bytes), blueprint.training().minibatch());
  print("\n");
}

}  // namespace

int run_info(CLI::App& app, int argc, char** argv) {
  ModelArguments model;
  bool json = false;
  add_model(app, model);
  app.add_flag("--json", json, "Print JSON");
  app.parse(argc, argv);

  const Blueprint blueprint = model.blueprint();
  const std::vector<LayerInfo> infos = blueprint.infer_shapes(blueprint.input());
  for (const Error& error : blueprint.training_notes().errors)
    warn(formatted("{} (this stops only training)", error.what()));
  const auto show = json ? print_json : print_table;
  show(blueprint, infos, add_up(blueprint, infos));
  return 0;
}

}  // namespace dusknet
