#include <cstdlib>

#include "engine/core/file.h"
#include "support/rig.h"
#include "tools/data/layout/folders.h"

namespace dusknet {
namespace {

// Two heads on one input: its own grid, and that grid halved. Both have 7 channels, in each slot of which the last two
// are the classes.
constexpr const char* kTwoHeads =
    "[empty] [yolo] classes=2 anchors=2,2 scale_x_y=4 loss=dynamic [route] layers=0 [local_avgpool] size=2 stride=2 "
    "[yolo] classes=2 anchors=4,4 scale_x_y=4 loss=dynamic";

TEST_CASE("the dynamic loss's gradients match finite differences, in every kind of head") {
  const Targets targets{
      {}, {{1, {0.55F, 0.45F, 0.5F, 0.8F}}, {0, {0.22F, 0.3F, 0.3F, 0.35F}}, {0, {0.1F, 0.9F, 0.3F, 0.4F}}}, {0, 2, 3}};
  struct Kind {
    const char* head;
    int channels, box_channels;
  };
  for (const Kind& kind :
       {Kind{"[yolo] classes=2 anchors=2,2 scale_x_y=4 loss=dynamic", 7, 4},
        {"[anchor_free] classes=2", 7, 4},
        {"[activation] activation=logistic [yolo] classes=2 anchors=2,2 new_coords=1 scale_x_y=2 loss=dynamic", 7, 4},
        {"[anchor_free] classes=2 objectness=0 bins=4", 18, 16},
        {"[anchor_free] classes=2 objectness=0 bins=1", 6, 4}}) {
    // The scores' targets are held constant, so the boxes are checked without the scores.
    for (const bool boxes : {true, false}) {
      INFO(std::string(kind.head), boxes ? ", boxes" : ", scores");
      TestNetwork net({{2, kind.channels, 3, 4},
                       kind.head + std::string(boxes ? " obj_normalizer=0 cls_normalizer=0"
                                                     : " obj_normalizer=.5 cls_normalizer=3")});
      const Values x = net.random_input(), dx = net.learn(x, targets);
      const auto loss_with = [&](size_t i, float change) {
        Values moved = x;
        moved[i] += change;
        Loss loss;
        net.learn(moved, targets, &loss);
        return loss.total();
      };
      int moving = 0;
      for (size_t i = 0; i < x.size(); ++i) {
        if (std::cmp_less(i / 12 % kind.channels, kind.box_channels) != boxes) continue;
        moving += dx[i] != 0 ? 1 : 0;
        CHECK(std::abs(dx[i] - (loss_with(i, 0.002F) - loss_with(i, -0.002F)) / 0.004) < 0.015);
      }
      CHECK(moving >= 12);
    }
  }
}

// For each truth, whether some slot is taught its class. Each has a class of its own.
std::vector<bool> are_trained(const std::vector<Box>& boxes, int side, int seed) {
  const int classes = static_cast<int>(boxes.size());
  // As kTwoHeads, but each head has its own half of the channels, so that one's gradient cannot cancel the other's.
  const std::string heads = formatted(
      "[empty] [route] layers=0 groups=2 group_id=0 [yolo] classes={0} anchors=2,2 scale_x_y=4 loss=dynamic "
      "[route] layers=0 groups=2 group_id=1 [local_avgpool] size=2 stride=2 "
      "[yolo] classes={0} anchors=4,4 scale_x_y=4 loss=dynamic",
      classes);
  const int entries = kFirstClass + classes;
  TestNetwork net({{1, 2 * entries, side, side}, heads});
  Targets targets{.first_truth = {0, classes}};
  for (const Box& box : boxes) targets.truths.push_back({static_cast<int>(targets.truths.size()), box});
  const Values dx = net.learn(random_values(net.input.count(), seed), targets);
  const auto is_raised = [&](size_t channel) {
    const size_t cells = static_cast<size_t>(side) * side;
    return std::ranges::min(std::span(dx).subspan(channel * cells, cells)) < 0;
  };
  std::vector<bool> trained(classes);
  for (int id = 0; id < classes; ++id)
    trained[id] = is_raised(kFirstClass + id) || is_raised(entries + kFirstClass + id);
  return trained;
}

TEST_CASE("every truth trains some slot, however large, tiny, thin or crowded") {
  for (int seed = 0; seed < 40; ++seed) {
    Random random = seeded(seed);
    std::vector<Box> boxes{{0.5F, 0.5F, 1, 1}, {0.001F, 0.999F, 0.002F, 0.002F}};
    const auto side = [&] { return std::pow(10.0F, random.uniform(-3, 0)); };
    while (boxes.size() < 12) boxes.push_back({random.uniform(0.4F, 0.6F), random.uniform(0.4F, 0.6F), side(), side()});
    boxes.push_back(boxes.back());  // a second class on one box
    CHECK(are_trained(boxes, 16, seed) == std::vector(boxes.size(), true));
  }
}

TEST_CASE("a truth takes the slots that predict it best, from any head") {
  TestNetwork net({{1, 7, 8, 8}, kTwoHeads});
  // With logits of 0 every slot predicts its anchor on its own cell, which for this one coarse cell is the truth.
  const Values dx = net.learn(Values(net.input.count()), {{}, {{1, {0.375F, 0.375F, 0.5F, 0.5F}}}, {0, 1}});
  const auto class_gradient = [&](int row, int column) { return dx[6 * 64 + row * 8 + column]; };
  CHECK((class_gradient(2, 2) == -0.125F && class_gradient(3, 3) == -0.125F));  // a quarter each, through the pool
  CHECK(class_gradient(7, 7) == 0);
}

TEST_CASE("every truth of every dataset in a folder trains some slot" *
          doctest::skip(std::getenv("DUSKNET_DATASETS") == nullptr)) {
  int truths = 0;
  for (const Path& folder : folder_entries(std::getenv("DUSKNET_DATASETS"))) {
    if (!is_file(folder / "data.yaml") && !is_file(folder / "train.txt")) continue;
    for (const Example& example : read_dataset(folder, {.splits = {SplitName::train}}).train.examples) {
      std::vector<Box> boxes;
      for (const Label& truth : example.truths) boxes.push_back(truth.box);
      if (boxes.empty()) continue;
      // The grids of strides 8 and 16, at 256 pixels.
      CHECK_MESSAGE(are_trained(boxes, 32, truths) == std::vector(boxes.size(), true), example.path);
      truths += static_cast<int>(boxes.size());
    }
  }
  CHECK(truths > 0);
}

}  // namespace
}  // namespace dusknet
