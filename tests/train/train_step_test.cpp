#include "tools/train/train_step.h"

#include "support/rig.h"

namespace dusknet {
namespace {

// y = w * x + b from w = 1 and b = 0, learning to give 0 for x = 2. Returns {b, w} after two steps.
Values two_steps(const std::string& net_keys, const std::string& layer_keys = "") {
  TestNetwork net(
      {{2, 1, 1, 1}, formatted("learning_rate=.1 {} [connected] activation=linear {} [cost]", net_keys, layer_keys)});
  const std::vector<ParameterTensor>& tensors = net.parameters.tensors();
  for (const int i : {0, 1}) net.parameters.set(tensors[i], net.parameters.values(), Values{static_cast<float>(i)});
  TrainStep train_step(net.parameters, net.input);
  for (const int step : {1, 2}) {
    train_step.load({{.step = step}, net.input, {2, 2}, {{0, 0}}});
    train_step.finish_step(2, 0.1F);
  }
  const float* result = train_step.optimizer.result();
  return {net.parameters.get(tensors[0], result)[0], net.parameters.get(tensors[1], result)[0]};
}

TEST_CASE("threads that each take whole samples learn what one thread does") {
  const auto learnt = [](int threads) {
    Case tested = outlines_case();
    tested.layers.replace(0, std::string("[empty]").size(),
                          "learning_rate=.1 [conv] filters=24 batch_normalize=1 fixed_statistics=1 activation=swish");
    TestNetwork net(tested, cpu_backend, threads);
    TrainStep train_step(net.parameters, net.input);
    CHECK(train_step.network().shape(kNetworkInput).n == 2 / threads);
    for (const int step : {1, 2}) {
      train_step.load({{.step = step}, net.input, net.random_input(step), outlines_targets()});
      train_step.accumulate();
      train_step.finish_step(4, 0.1F);
    }
    const Shape one{1, 24, 4, 6};
    train_step.load({{.step = 3},
                     one,
                     random_values(one.count(), 3),
                     {.truths = {{0, {0.5F, 0.5F, 0.4F, 0.4F}}}, .first_truth = {0, 1}}});
    train_step.finish_step(1, 0.1F);
    Values all(net.parameters.values(), net.parameters.values() + net.parameters.floats());
    all.push_back(static_cast<float>(train_step.take_loss().total() / 100));
    return all;
  };
  CHECK(difference(learnt(2), learnt(1)) < 1e-5);
}

TEST_CASE("SGD has momentum, and decays weights but not biases") {
  // Step 1: y = 2, velocities 2 and 4 + 0.5. Step 2: y = 0.9, velocities 1 + 0.9 and 2.25 + 1.8 + 0.275.
  CHECK(difference(two_steps("momentum=.5 decay=.5"), {-0.39F, 0.1175F}) < 1e-6);
}

TEST_CASE("a layer's learning_rate scales its steps") {
  CHECK(two_steps("learning_rate=.1", "learning_rate=0") == Values{0, 1});
  CHECK(difference(two_steps("momentum=0 decay=0", "learning_rate=.5"), {-0.175F, 0.65F}) < 1e-6);
}

TEST_CASE("AdamW decays weights apart from its step, and never biases") {
  CHECK(difference(two_steps("optimizer=adamw B1=0 B2=0 decay=.5"), {-0.2F, (0.95F - 0.1F) * 0.95F - 0.1F}) < 1e-5);
}

TEST_CASE("clipping limits the norm of the mean gradient") {
  // Both steps' gradients point along (1, 2).
  CHECK(difference(two_steps("momentum=0 decay=0 clip_norm=.5"),
                   {-0.1F / std::sqrt(5.0F), 1 - 0.2F / std::sqrt(5.0F)}) < 1e-6);
  CHECK(two_steps("clip_norm=100") == two_steps(""));
}

TEST_CASE("the average starts at the first step's weights, and then follows") {
  // Without it the steps give (-0.2, 0.6) and (-0.3, 0.4).
  CHECK(difference(two_steps("momentum=0 decay=0 ema_decay=.9"), {-0.2F - 0.1F / 1.05F, 0.6F - 0.2F / 1.05F}) < 1e-6);
  CHECK(difference(two_steps("momentum=0 decay=0 ema_decay=.01"), {-0.299F, 0.402F}) < 1e-6);
}

TEST_CASE("mosaics stop near the end") {
  const TrainConfig config =
      blueprint_of("[net] inputs=1 max_batches=100 mosaic=1 mosaic_until=.75 [empty]").training();
  CHECK((config.augmentation_at(75).mosaic && !config.augmentation_at(76).mosaic));
}

TEST_CASE("Adam without memory steps by the rate") {
  CHECK(difference(two_steps("adam=1 B1=0 B2=0 decay=0"), {-0.2F, 0.8F}) < 1e-5);
  CHECK(difference(two_steps("adam=1 decay=0"), {-0.19926F, 0.80074F}) < 1e-4);
}

}  // namespace
}  // namespace dusknet
