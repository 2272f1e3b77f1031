#include "tools/vision/detections.h"

#include "support/checks.h"
#include "tools/vision/metrics.h"

namespace dusknet {
namespace {

TEST_CASE("each kind of suppression equals its plain definition") {
  Random random = seeded(1);
  std::vector<SlotDetection> found(6000);
  for (size_t i = 0; i < found.size(); ++i) {
    found[i] = {
        {random.below(3),
         1 - static_cast<float>(i) / 10000,
         {random.uniform(0, 1), random.uniform(0, 1), random.uniform(0.01F, 0.4F), random.uniform(0.01F, 0.4F)}},
        i};
  }
  for (const NmsKind kind : {NmsKind::plain, NmsKind::greedy, NmsKind::diou}) {
    std::vector<SlotDetection> expected;
    for (const SlotDetection& candidate : found) {
      const auto hides = [&](const Detection& kept) {
        const float measure = kind == NmsKind::plain
                                  ? iou(kept.box, candidate.box)
                                  : diou(kept.box, candidate.box, kind == NmsKind::diou ? 0.9F : 0.6F);
        return kept.class_id == candidate.class_id && measure > 0.45F;
      };
      if (std::ranges::none_of(expected, hides)) expected.push_back(candidate);
    }
    CHECK(expected.size() < found.size());
    CHECK(std::ranges::equal(suppress({found.rbegin(), found.rend()}, {kind, 0.9F}, 0.45F), expected, {},
                             &SlotDetection::slot, &SlotDetection::slot));
  }
}

TEST_CASE("a slot decodes to a box, with a score for each class above the threshold") {
  Values raw{0, 0, 0, 0, -9, 0, 0, 0, std::log(3.0F), std::log(2.0F), 0, 0, 9, -1};
  const Box anchor{0, 0, 0.25F, 0.5F};
  std::vector<SlotDetection> found;
  decode_head({.classes = 2,
               .slots_per_cell = 1,
               .scale_x_y = 1.2F,
               .anchors = &anchor,
               .x = dense_view({1, 7, 1, 2}, raw.data())},
              0, 0.25F, found);
  REQUIRE(found.size() == 1);
  CHECK(found[0].slot == 1);
  const auto [class_id, score, box] = Detection(found[0]);
  CHECK(class_id == 0);
  CHECK(difference({score, box.x, box.y, box.width, box.height}, {0.5F, 0.75F, 0.8F, 0.5F, 0.5F}) < 1e-4);
}

TEST_CASE("mean average precision, by COCO's method and by Darknet's") {
  const Box a{0.2F, 0.2F, 0.2F, 0.2F}, b{0.7F, 0.7F, 0.2F, 0.2F};
  DetectionMeter meter(2, {});
  meter.add({{{0, 0.9F, a}}, {{0, 0.8F, a}}, {{0, 0.7F, b}}}, {{0, a}, {0, b}});  // a hit, its repeat, a hit
  const DetectionScores scores = meter.scores();
  CHECK(scores.map50 == doctest::Approx((51 + 50 * 2.0 / 3) / 101));
  CHECK(scores.map50_95 == doctest::Approx(scores.map50));
  CHECK(scores.map_darknet == doctest::Approx((0.5 + 0.5 * 2 / 3) / 2));  // over both classes
  CHECK(scores.classes[0].recall() == 1);
}

TEST_CASE("a box on a crowd or a difficult object is neither a hit nor a miss") {
  const Box truth{0.2F, 0.2F, 0.2F, 0.2F}, many{0.7F, 0.7F, 0.5F, 0.5F}, one_of_them{0.7F, 0.7F, 0.1F, 0.1F};
  const auto score = [&](const Box& found, const IgnoredBox& ignored) {
    DetectionMeter meter(2, {});
    meter.add({{{0, 0.9F, found}}, {{0, 0.8F, truth}}}, {{0, truth}}, {ignored});
    CHECK(meter.scores().classes[0].ap_darknet == doctest::Approx(meter.scores().map50_95));
    return doctest::Approx(meter.scores().map50);
  };
  CHECK(score(one_of_them, {{0, many}, true}) == 1);
  CHECK(score(one_of_them, {{1, many}, true}) == 0.5);
  CHECK(score(one_of_them, {{0, many}, false}) == 0.5);
  CHECK(score(many, {{0, many}, false}) == 1);
}

}  // namespace
}  // namespace dusknet
