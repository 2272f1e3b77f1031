// A user's own layers and losses: in a cfg, in a loop, in train() and in a Model.

#include "support/own_layers.h"
#include "dusknet/dusknet.h"
#include "support/folder.h"
#include "support/rig.h"

namespace dusknet {
namespace {

TEST_CASE("the public gradient check passes right gradients, and names a wrong one") {
  const Tensor x{{2, 3, 4, 5}, random_values(120, 1, 0.1F, 2)}, other{x.shape, random_values(120, 2)};
  check_gradients(GemPooling(3), {x});
  check_gradients(Blend2(), {x, other});
  check_gradients(LogLoss(), {x}, {.values = other});

  struct Wrong : GemPooling {
    Wrong(float input, float power) : GemPooling(3), on_input(input), on_power(power) {}
    void backward(const LayerTensors& values, LayerTensors& gradients) const override {
      GemPooling::backward(values, gradients);
      for (float& value : gradients.inputs[0].values) value *= on_input;
      gradients.parameters["power"].values[0] *= on_power;
    }
    float on_input, on_power;
  };
  CHECK_FAILS(check_gradients(Wrong(1.02F, 1), {x}), "the gradient of input 0");
  CHECK_FAILS(check_gradients(Wrong(1, 0.98F), {x}), "the gradient of the parameter 'power'");
  CHECK_FAILS(check_gradients(Wrong(NAN, 1), {x}), "nan");
}

TEST_CASE("gradients pass through own layers, and an own loss replaces the softmax's") {
  Network network = Network::from_text(cfg_text(kOwnNetwork), {.layers = own_layers()});
  const Tensor x{{2, 3, 6, 5}, random_values(180, 1)};
  const Values targets{0, 1, 1, 0};
  const auto loss_of = [&](Network& own) {
    own.forward(x, Mode::training);
    return 2 * own.backward_from_targets({{2, 2, 1, 1}, targets});
  };
  const double loss = loss_of(network);
  const Values p = network.output(7).values;
  CHECK(loss == doctest::Approx(-std::log(p[1] * p[2])));

  Network moved = Network::from_spec(network.spec(), {.layers = own_layers()});
  for (const char* name : {"layers.0.weights", "layers.2.a", "layers.5.power"}) {
    const Tensor start = network.parameter(name);
    check_gradients(start.values, network.gradient(name).values.data(), [&](const Values& values) {
      moved.set_parameter(name, {start.shape, values});
      return loss_of(moved);
    });
    moved.set_parameter(name, start);
  }
}

TEST_CASE("a run with own layers learns, resumes exactly, and opens as a Model and a Network") {
  const Folder folder;
  folder.add_classifier();
  const std::string cfg = folder.write("net.cfg", cfg_text(kOwnNetwork)), data = folder / "data";
  const Options options{.layers = own_layers()};
  CHECK(train(cfg, data, {.out = folder / "whole"}, options).score == 1);
  train(NetworkSpec::load(cfg), data, {.out = folder / "parts", .steps = 17}, options);
  train(data, TrainOptions{.out = folder / "parts", .resume = true}, options);
  CHECK(folder.read("whole/last.weights") == folder.read("parts/last.weights"));

  CHECK(Model::load(folder / "whole", options).evaluate(data).top1 == 1);
  CHECK(std::abs(Network::load(folder / "whole", options).parameter("layers.5.power").values[0] - 2) > 0.01F);
  CHECK_FAILS(Model::load(folder / "whole"), "[blend]: there is no such section");
  CHECK_FAILS(Model::load(folder / "whole", options).export_onnx(folder / "a.onnx"), "a layer of your own");
}

TEST_CASE("an own loss learns masks, and leaves a model that runs without it once exported") {
  const Folder folder;
  folder.add_segmenter();
  NetworkSpec spec = NetworkSpec::load(folder / "net.cfg");
  spec.layers.pop_back();
  spec.add({"softmax", {{"spatial", 1}}});
  spec.add({"log_loss"});
  const Options options{.layers = own_layers()};
  CHECK(train(spec, folder / "data", {.out = folder / "run"}, options).score > 0.9);
  Model::load(folder / "run", options).export_onnx(folder / "a.onnx");
  CHECK(Model::load(folder / "a.onnx").evaluate(folder / "data").mean_iou > 0.9);
}

TEST_CASE("mistakes in own layers are named") {
  Warnings warnings;
  Options options{.on_warning = warnings.collect(), .layers = own_layers()};
  const auto build = [&](const std::string& layers) {
    return Network::from_text(cfg_text("[net] width=2 height=2 channels=1 " + layers), options);
  };
  build("[GeM] powr=2");
  CHECK(warnings.text == "<cfg in memory>:6: [GeM] has no key 'powr', so it is ignored; did you mean 'power'?\n");
  CHECK_FAILS(build("[gem] power=high"), ":6: layer 0, [gem]: power: 'high' is not a number");
  CHECK_FAILS(build("[gemm]"), "did you mean 'gem'?");

  struct Shrinks : GemPooling {
    using GemPooling::GemPooling;
    void forward(LayerTensors& values) const override { values.output.values.clear(); }
  };
  options.layers["shrinks"] = options.layers["maxpool"] = [](const LayerKeys&) { return std::make_shared<Shrinks>(1); };
  CHECK_FAILS(build("[shrinks]").forward(Tensor{{1, 1, 2, 2}, Values(4)}), "gave 0 values");
  CHECK_FAILS(build("[maxpool]"), "it is built in");
}

}  // namespace

}  // namespace dusknet
