#include <numeric>

#include "engine/network/arena.h"
#include "support/rig.h"

namespace dusknet {
namespace {

TEST_CASE("a resized network equals a fresh one, growing or shrinking") {
  for (const Case& tested : layer_cases()) {
    if (tested.layers.starts_with("[connected]")) continue;
    INFO(tested.layers);
    const auto [n, c, h, w] = tested.input;
    TestNetwork resized(tested);
    for (const Shape input : {Shape{3, c, h + 6, w + 2}, Shape{1, c, h, w + 8}, Shape{n, c, h, w}}) {
      resized.input = input;
      TestNetwork fresh({input, tested.layers});
      for (const ParameterTensor& tensor : fresh.parameters.tensors())
        resized.parameters.set(tensor, resized.parameters.values(),
                               fresh.parameters.get(tensor, fresh.parameters.values()));
      resized.parameters.batches_averaged = fresh.parameters.batches_averaged;
      check_same(resized, fresh, 0);
    }
  }
}

TEST_CASE("the planned network equals one that keeps every layer's output") {
  for (const Case& tested : layer_cases()) {
    INFO(tested.layers);
    TestNetwork net(tested);
    std::vector<int> all(net.blueprint.size());
    std::iota(all.begin(), all.end(), 0);
    Runner plain(net.parameters, {all});
    plain.resize(net.input);
    plain.set_input_channels_first(net.random_input());
    plain.forward();
    Values expected;
    plain.read_output(net.last(), expected);
    CHECK(difference(net.predict(net.random_input()), expected) < 1e-5);
  }
}

TEST_CASE("prediction reuses memory and fuses shortcuts") {
  std::string layers = "[net] width=16 height=16 channels=8 [empty]";
  for (int i = 0; i < 20; ++i) layers += " [conv] filters=8 [shortcut] from=-2";
  const Blueprint blueprint = blueprint_of(layers);
  const Plan plan = make_plan(blueprint, blueprint.input(), {blueprint.outputs()});
  CHECK(plan.floats < 4 * blueprint.input().count());
  CHECK(plan.operations.size() == 20);
  CHECK(make_plan(blueprint, blueprint.input(), {.outputs = blueprint.outputs(), .keep_all = true}).operations.size() ==
        40);
}

TEST_CASE("a convolution is prepared once for all callers, and again when the parameters change") {
  struct Counting final : Backend {
    void run(const Kernel& kernel) const override { foldings += std::holds_alternative<FoldNorm>(kernel) ? 1 : 0; }
    std::string name() const override { return "counting"; }
    mutable int foldings = 0;
  } backend;
  const Blueprint blueprint = blueprint_of("[net] width=3 height=3 channels=2 [conv] filters=2 batch_normalize=1");
  Parameters parameters(blueprint, backend);
  const auto prepared = [&] { return parameters.convolution(0, {.with_epilogue = true}); };
  const PreparedConvolution* shared = prepared();
  CHECK((prepared() == shared && backend.foldings == 1));
  parameters.mark_trained();
  CHECK((prepared() == shared && prepared() == shared && backend.foldings == 2));
}

TEST_CASE("tensors that are alive together never overlap, however many there are") {
  Random random = seeded(1);
  std::vector<Lifetime> lives(3000);
  std::vector<Lifetime*> all;
  for (Lifetime& life : lives) {
    const int size = 1 + random.below(200), first = random.below(1000);
    for (const int time : {first, first + random.below(50)}) life.use(size, time);
    all.push_back(&life);
  }
  const size_t total = pack(all);
  int faults = 0;
  for (const Lifetime& a : lives) {
    for (const Lifetime* b = lives.data(); b < &a; ++b)
      faults += a.first <= b->last && b->first <= a.last && a.offset < b->offset + b->floats &&
                        b->offset < a.offset + a.floats
                    ? 1
                    : 0;
    faults += a.offset + a.floats > total ? 1 : 0;
  }
  CHECK(faults == 0);
}

TEST_CASE("frozen layers run no backward pass") {
  const Blueprint blueprint =
      blueprint_of("[net] width=4 height=4 channels=1 [conv] [conv] stopbackward=1 [conv] [softmax]");
  const Plan plan = make_plan(blueprint, blueprint.input(), {.training = true});
  CHECK((!plan.layers[0].backward && !plan.layers[1].backward && plan.layers[2].backward));
}

TEST_CASE("rolling statistics are right after one step") {
  TestNetwork net({{4, 2, 8, 8}, "[batchnorm]"});
  const Values x = random_values(net.input.count(), 1, 10, 30), trained = net.forward(x);
  CHECK(difference(net.predict(x), trained) < 0.005);
}

TEST_CASE("shape errors say what to change") {
  const std::string unet = " channels=3 [empty] [maxpool] size=32 stride=32 [upsample] stride=32 [route] layers=0,-1";
  const std::string message = error_of([&] { blueprint_of("[net] width=400 height=400" + unet); });
  CHECK_HAS(message, "(400x400x3) and layer 2 (416x416x3)");
  CHECK_HAS(message, "try 384x384 or 416x416");
  CHECK_FAILS(
      blueprint_of("[net] width=8 height=8 channels=3 [conv] filters=60 [yolo] classes=7 num=3 anchors=1,1,2,2,3,3"),
      "net.cfg:7: layer 1, [yolo]: the layer before it has 60 channels but needs filters=36");
  TestNetwork net({{1, 1, 4, 4}, "[connected] output=2"});
  CHECK_FAILS(net.predicting.resize({1, 1, 5, 4}), "its weights are for an input of 4x4x1");
  CHECK_FAILS(net.predicting.resize({1 << 30, 1, 4, 4}), "past the limit");
  CHECK(net.predict(net.random_input()).size() == 2);
}

TEST_CASE("each rate policy") {
  const auto rate = [](const char* keys, int step) {
    const std::string text =
        formatted("[net] width=1 height=1 channels=1 learning_rate=1 max_batches=100 {} [empty]", keys);
    return doctest::Approx(blueprint_of(text).training().schedule.rate(step));
  };
  CHECK(rate("policy=constant", 50) == 1);
  CHECK(rate("burn_in=10 power=2", 5) == 0.25);
  CHECK(rate("policy=steps steps=10,20 scales=.5,.1", 9) == 1);
  CHECK(rate("policy=steps steps=10,20 scales=.5,.1", 20) == 0.05);
  CHECK(rate("policy=step step=10 scale=.5", 25) == 0.25);
  CHECK(rate("policy=exp gamma=.5", 3) == 0.125);
  CHECK(rate("policy=poly power=2", 50) == 0.25);
  CHECK(rate("policy=sigmoid step=30 gamma=1", 30) == 0.5);
  CHECK(rate("policy=cosine burn_in=10 power=1 cosine_hold=.5", 5) == 0.5);
  CHECK(rate("policy=cosine cosine_hold=.5 learning_rate_min=.2", 75) == 0.6);
  CHECK(rate("policy=sgdr sgdr_cycle=10 learning_rate_min=0", 20) == 0.5);
}

}  // namespace
}  // namespace dusknet
