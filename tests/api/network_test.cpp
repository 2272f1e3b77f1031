#include "dusknet/dusknet.h"
#include "support/folder.h"
#include "support/rig.h"

namespace dusknet {
namespace {

const char* const kClassifier =
    "[net] width=5 height=4 channels=2 learning_rate=.5 momentum=0 decay=0 [conv] filters=3 size=3 activation=tanh "
    "[avgpool] [softmax] [cost] scale=0";

TEST_CASE("your own cross-entropy gives the cfg's loss's gradients, and update takes their mean") {
  Network own = Network::from_text(cfg_text(kClassifier)), built_in = Network::from_text(cfg_text(kClassifier));
  const Tensor x{{2, 2, 7, 6}, random_values(168, 1)};
  const Values targets{0, 1, 0, 1, 0, 0};
  REQUIRE(own.forward(x, Mode::training).size() == 1);
  Tensor error = own.output(2);
  for (size_t i = 0; i < targets.size(); ++i) error.values[i] -= targets[i];
  const Tensor dx = own.backward(std::vector{error});
  CHECK((dx.shape == x.shape && dot(dx.values, dx.values) > 0));
  built_in.forward(x, Mode::training);
  CHECK(built_in.backward_from_targets({{2, 3, 1, 1}, targets}) > 0);
  const Values gradient = own.gradient("layers.0.weights").values;
  CHECK(difference(built_in.gradient("layers.0.weights").values, gradient) < 1e-6);

  Values expected = own.parameter("layers.0.weights").values;
  for (size_t i = 0; i < expected.size(); ++i) expected[i] -= 0.5F * gradient[i] / 2;
  CHECK(own.update() == 0.5F);
  CHECK(difference(own.parameter("layers.0.weights").values, expected) < 1e-6);
}

TEST_CASE("a Network learns from labels, and a Model reads what it saves") {
  const Folder folder;
  folder.add_detector("burn_in=0");
  Network network = Network::from_file(folder / "net.cfg");
  const Tensor x{{1, 3, 32, 32}, random_values(3072, 1, 0, 1)};
  std::vector<double> losses;
  for (int step = 0; step < 20; ++step) {
    network.forward(x, Mode::training);
    losses.push_back(network.backward_from_labels({{{1, {0.4F, 0.6F, 0.3F, 0.3F}}}}));
    network.update();
  }
  CHECK(losses.back() < losses.front() / 4);
  network.save_weights(folder / "w");
  network.forward(x);
  CHECK(difference(Model::load(folder / "net.cfg", folder / "w").forward(x)[0].values, network.output(4).values) <
        1e-5);
  folder.write("short", folder.read("w").substr(0, 3000));
  CHECK_FAILS(network.load_weights(folder / "short"), "does not end at a layer");
  network.resize(3, 64, 16);
  CHECK(network.output_shape(4) == std::array{3, 7, 2, 8});
}

TEST_CASE("statistics that were set outlast a training pass") {
  Network network = Network::from_text(cfg_text("[net] width=2 height=1 channels=1 [batchnorm]"));
  network.set_parameter("layers.0.rolling_mean", Tensor{{1, 1, 1, 1}, {100}});
  network.forward(Tensor{{1, 1, 1, 2}, {-1, 1}}, Mode::training);
  CHECK(network.parameter("layers.0.rolling_mean").values[0] == doctest::Approx(99));
}

TEST_CASE("a Network refuses calls out of order") {
  Network network = Network::from_text(cfg_text(kClassifier));
  const Tensor x{{1, 2, 4, 5}, Values(40)}, targets{{1, 3, 1, 1}, Values(3)};
  CHECK_FAILS(network.output(0), "call forward");
  CHECK_FAILS(network.update(), "needs a backward");
  network.forward(x);
  CHECK_FAILS(network.backward_from_targets(targets), "forward in training");
  network.forward(x, Mode::training);
  CHECK_FAILS(network.backward_from_targets(x), "(1, 3, 1, 1)");
  CHECK_FAILS(network.backward(std::vector{x}), "(1, 3, 1, 1)");
  CHECK_FAILS(network.set_parameter("layers.0.weights", Tensor{{3, 3, 2, 3}, Values(54)}), "(3, 2, 3, 3)");
  CHECK_FAILS(network.backward_from_labels({{}}), "not a detector");
  network.backward_from_targets(targets);
  CHECK_FAILS(network.backward_from_targets(targets), "each backward needs");
  CHECK_FAILS(network.parameter("layers.1.bias"), "no parameter");
  CHECK_FAILS(network.output(4), "0 to 3");
}

TEST_CASE("train() stops when told to, and resumes to the command's weights") {
  const Folder folder;
  folder.add_classifier();
  folder.output("train net.cfg data --out whole --steps 9 --threads 2");
  TrainOptions run{
      .out = folder / "parts", .steps = 9, .on_step = [](const TrainProgress& progress) { return progress.step != 4; }};
  CHECK(train(folder / "net.cfg", folder / "data", run, {.threads = 2}).step == 4);
  CHECK_FAILS(train(folder / "net.cfg", folder / "data", run), "earlier run");
  run.resume = true;
  CHECK(train(folder / "net.cfg", folder / "data", run, {.threads = 2}).score.has_value());
  CHECK(folder.read("parts/last.weights") == folder.read("whole/last.weights"));
}

TEST_CASE("a Network saves the average that the cfg asks for, which follows what is set from outside") {
  const Folder folder;
  const std::string cfg = folder.write(
      "net.cfg",
      cfg_text("[net] inputs=1 learning_rate=1 momentum=0 decay=0 ema_decay=.9 [connected] activation=linear"));
  Network network = Network::from_file(cfg);
  const auto saved_bias = [&] {
    network.save_weights(folder / "w");
    Network other = Network::from_file(cfg);
    other.load_weights(folder / "w");
    return other.parameter("layers.0.bias").values[0];
  };
  const Tensor one{{1, 1, 1, 1}, {1}};
  for (int step = 0; step < 2; ++step) {
    network.forward(one, Mode::training);
    network.backward(std::vector{one});
    network.update();
  }
  CHECK(network.parameter("layers.0.bias").values[0] == -2);
  CHECK(saved_bias() == doctest::Approx(-1 - 1 / 1.05));  // the second step's share is 1 / (1 + 1/20)
  network.set_parameter("layers.0.bias", one);
  CHECK(saved_bias() == 1);
}

TEST_CASE("a Network opens an ONNX file, and computes what its Model does") {
  const std::string path = DUSKNET_SOURCE "/tests/fuzz/classifier.onnx";
  Network network = Network::load(path);
  const Tensor x{network.input_shape(), random_values(shape_of(network.input_shape()).count(), 1, 0, 1)};
  network.forward(x);
  CHECK(difference(network.output(network.layers() - 1).values, Model::load(path).forward(x)[0].values) < 1e-5);
  CHECK_FAILS(Network::load(DUSKNET_SOURCE "/cfg/fashion.cfg"), "use Network::from_file");
}

}  // namespace
}  // namespace dusknet
