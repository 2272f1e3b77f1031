#include "support/rig.h"

namespace dusknet {
namespace {

constexpr const char* kMatchedHead =
    "[activation] activation=logistic [yolo] classes=2 num=2 anchors=2,3,.5,.5 new_coords=1 scale_x_y=2 loss=matched ";

TEST_CASE("the matched loss's gradients match finite differences") {
  const Targets targets{
      {}, {{1, {0.55F, 0.45F, 0.5F, 0.8F}}, {0, {0.62F, 0.3F, 0.2F, 0.3F}}, {0, {0.1F, 0.9F, 0.3F, 0.4F}}}, {0, 2, 3}};
  // Objectness's target is held constant, so the boxes are checked without it.
  for (const bool boxes : {true, false}) {
    TestNetwork net({{2, 14, 3, 4},
                     kMatchedHead + std::string(boxes ? "iou_normalizer=2 obj_normalizer=0"
                                                      : "obj_normalizer=.5 cls_normalizer=3")});
    Values x = net.random_input();
    const Values dx = net.learn(x, targets);
    const auto loss_with = [&](size_t i, float change) {
      Values moved = x;
      moved[i] += change;
      Loss loss;
      net.learn(moved, targets, &loss);
      return loss.total();
    };
    int moving = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      if ((i / 12 % 7 < kObjectness) != boxes) continue;
      moving += dx[i] != 0 ? 1 : 0;
      CHECK(std::abs(dx[i] - (loss_with(i, 0.004F) - loss_with(i, -0.004F)) / 0.008) < 0.01);
    }
    CHECK(moving > 30);
  }
}

TEST_CASE("a truth matches its own cell and the two nearer neighbours, in anchors within a factor of 4") {
  TestNetwork net({{1, 14, 3, 4}, kMatchedHead});
  const Values dx = net.learn(Values(net.input.count()), {{}, {{1, {0.3F, 0.6F, 0.6F, 0.9F}}}, {0, 1}});
  // The second class's gradient in each cell, for each anchor.
  CHECK(Values(&dx[72], &dx[84]) == Values{0, 0, 0, 0, -0.5F, -0.5F, 0, 0, 0, -0.5F, 0, 0});
  CHECK(Values(&dx[156], dx.data() + 168) == Values(12));
}

TEST_CASE("a slot that is sure and wrong is pulled back, by every backend") {
  for (const MakeBackend backend : {cpu_backend, portable_backend}) {
    for (const float logit : {18.0F, 60.0F, 200.0F}) {
      TestNetwork net({{1, 14, 1, 1}, kMatchedHead}, backend);
      Values x(14, -100);
      x[kObjectness] = logit;
      Loss loss;
      CHECK(net.learn(x, {{}, {}, {0, 0}}, &loss)[kObjectness] == doctest::Approx(1));
      CHECK(loss.objectness == doctest::Approx(logit));
    }
  }
}

TEST_CASE("a matched head starts by expecting few objects") {
  TestNetwork net({{1, 3, 2, 2}, "[conv] filters=8 [yolo] classes=3 anchors=1,1 new_coords=1 loss=matched"});
  net.parameters.initialize(0);
  const float share = std::log(0.6F / 2.01F);
  CHECK(difference(net.parameters.get(net.parameters.tensors()[0], net.parameters.values()),
                   {0, 0, 0, 0, -4.5F, share, share, share}) < 1e-6);
}

}  // namespace
}  // namespace dusknet
