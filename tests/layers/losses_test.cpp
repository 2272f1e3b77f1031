#include <filesystem>
#include <nlohmann/json.hpp>

#include "engine/core/file.h"
#include "support/rig.h"

namespace dusknet {
namespace {

TEST_CASE("[cost] follows its formulas") {
  const Values x{0.5F, -2, 3, 1}, targets{1, 0, -1234, 0.75F};
  const auto check = [&](const char* keys, const Values& wanted, const Values& gradient, double cost) {
    INFO(keys);
    Loss loss;
    CHECK(TestNetwork({{1, 4, 1, 1}, formatted("[cost] {}", keys)}).learn(x, {wanted}, &loss) == gradient);
    CHECK(loss.total() == doctest::Approx(cost));
  };
  check("type=sse scale=2", {1, 0, 0, 1}, {-1, -4, 6, 0}, 13.25);
  check("type=masked", targets, {-0.5F, -2, 0, 0.25F}, 4.3125);
  check("type=smooth", {1, 0, 0, 1}, {-0.5F, -1, 1, 0}, 8.25);
  check("type=L1", {1, 0, 0, 2}, {-1, -1, 1, -1}, 6.5);
}

TEST_CASE("[softmax] divides by its temperature, and survives large inputs") {
  CHECK(difference(TestNetwork({{1, 2, 1, 1}, "[softmax] temperature=2"}).predict({0, 2 * std::log(3.0F)}),
                   {0.25F, 0.75F}) < 1e-6);
  CHECK(TestNetwork({{1, 2, 1, 1}, "[softmax]"}).predict({1e4F, -1e4F}) == Values{1, 0});
}

TEST_CASE("cross-entropy weighs each class by its target") {
  Loss loss;
  TestNetwork({{1, 2, 1, 1}, "[softmax]"}).learn({0, std::log(3.0F)}, {{0.1F, 0.9F}}, &loss);
  CHECK(loss.total() == doctest::Approx(-0.1 * std::log(0.25) - 0.9 * std::log(0.75)));
}

TEST_CASE("a [cost] after [softmax] adds its gradient unchanged, as in Darknet") {
  CHECK(TestNetwork({{1, 2, 1, 1}, "[softmax] [cost]"}).learn({0, 0}, {{0, 1}}) == Values{1, -1});
}

TEST_CASE("each part of a head's loss is summed over images, whatever the batch") {
  const std::vector<Label> truths{
      {1, {0.6F, 0.5F, 0.3F, 0.8F}}, {0, {0.2F, 0.3F, 0.1F, 0.2F}}, {0, {0.7F, 0.7F, 0.4F, 0.2F}}};
  const Values first = random_values(105, 1), second = random_values(105, 2);
  Values both = first;
  both.insert(both.end(), second.begin(), second.end());
  std::vector<double> boxes;
  for (const char* keys : {"iou_loss=ciou", "iou_loss=ciou show_details=0"}) {
    const std::string head = formatted("[yolo] classes=2 anchors=2,2 {}", keys);
    Loss a, b, together;
    TestNetwork({{1, 7, 3, 5}, head}).learn(first, {{}, {truths[0], truths[1]}, {0, 2}}, &a);
    TestNetwork({{1, 7, 3, 5}, head}).learn(second, {{}, {truths[2]}, {0, 1}}, &b);
    TestNetwork({{2, 7, 3, 5}, head}).learn(both, {{}, truths, {0, 2, 3}}, &together);
    CHECK(together.box == doctest::Approx(a.box + b.box));
    CHECK(together.total() == doctest::Approx(a.total() + b.total()));
    boxes.push_back(b.box);
  }
  CHECK((boxes[0] > 0 && boxes[0] <= 0.75 && boxes[0] != doctest::Approx(boxes[1])));
}

TEST_CASE("[yolo] pulls the responsible slot to its truth, and other slots' objectness to 0") {
  TestNetwork net({{1, 7, 1, 2}, "[yolo] classes=2 anchors=1,1 iou_normalizer=1"});
  // The anchor is half as wide as the input and as high. With raw values of 0, every logistic gives 1/2.
  const Values dx = net.learn(Values(14), {{}, {{1, {0.625F, 0.5F, 0.25F, 1}}}, {0, 1}});
  const float scale = 2 - 0.25F;
  CHECK(difference(dx, {0, scale * 0.25F, 0, 0, 0, scale * std::log(2.0F), 0, 0, 0.5F, -0.5F, 0, 0.5F, 0, -0.5F}) <
        1e-6);
}

TEST_CASE("[region] pulls every box towards its anchor for the first 12,800 images only") {
  TestNetwork net({{1, 6, 1, 1}, "[region] classes=1 anchors=1,1 softmax=1"});
  const Values x{0, 0, 1, -1, 0, 0};
  CHECK(difference(net.learn(x, {{}, {}, {0, 0}}, nullptr, 100), {0, 0, 0.01F, -0.01F, 0.125F, 0}) < 1e-6);
  CHECK(difference(net.learn(x, {{}, {}, {0, 0}}, nullptr, 12800), {0, 0, 0, 0, 0.125F, 0}) < 1e-6);
}

const char* recorded_folder() { return std::getenv("DUSKNET_RECORDED_LOSSES"); }

TEST_CASE("the heads' gradients match those recorded from Darknet" * doctest::skip(recorded_folder() == nullptr)) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(recorded_folder())) {
    INFO(entry.path().string());
    const auto record = nlohmann::json::parse(read_file(entry.path().string(), 1 << 26));
    const std::vector<int> sides = record["shape"];
    const Values raw = record["head_input"];
    Targets targets;
    for (const auto& image : record["truths"]) {
      for (const auto& truth : image) targets.truths.push_back({truth[0], {truth[1], truth[2], truth[3], truth[4]}});
      targets.first_truth.push_back(static_cast<int>(targets.truths.size()));
    }
    // The cfg max-pools 32x32 blocks into the head, so each value goes in, and comes back, at its block's corner.
    const Shape grid{sides[0], sides[1], sides[2], sides[3]}, input{grid.n, grid.c, 32 * grid.h, 32 * grid.w};
    TestNetwork net(parsed(record["cfg"].get<std::string>()), input, cpu_backend, 2);
    const auto corner = [&](size_t i) { return (i / grid.w * input.w + i % grid.w) * 32; };
    Values x(input.count(), -1e9F), delta(raw.size());
    for (size_t i = 0; i < raw.size(); ++i) x[corner(i)] = raw[i];
    const Values dx = net.learn(x, targets, nullptr, 20000), expected = record["delta"];
    float worst = 0;
    for (size_t i = 0; i < raw.size(); ++i) worst = std::max(worst, std::abs(dx[corner(i)] + expected[i]));
    CHECK(worst < 1e-4);
    ++files;
  }
  CHECK(files > 0);
}

}  // namespace
}  // namespace dusknet
