#include "tools/data/anchors.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/core/random.h"

namespace dusknet {
namespace {

constexpr int kStarts = 5, kMostRounds = 300;
constexpr size_t kMostBoxes = 50'000;  // an even sample of this many gives the same anchors

size_t nearest(const Box& box, const std::vector<Box>& anchors) {
  return std::ranges::max_element(anchors, {}, [&](const Box& anchor) { return shape_iou(box, anchor); }) -
         anchors.begin();
}

// k-means++: each is drawn with odds of its squared distance from those before.
std::vector<Box> first_anchors(const std::vector<Box>& boxes, int count, Random random) {
  std::vector<Box> anchors{boxes[random.below(static_cast<int>(boxes.size()))]};
  std::vector<double> odds(boxes.size());
  while (std::ssize(anchors) < count) {
    for (size_t i = 0; i < boxes.size(); ++i)
      odds[i] = squared(1 - shape_iou(boxes[i], anchors[nearest(boxes[i], anchors)]));
    std::partial_sum(odds.begin(), odds.end(), odds.begin());
    anchors.push_back(boxes[std::ranges::lower_bound(odds, random.uniform(0, 1) * odds.back()) - odds.begin()]);
  }
  return anchors;
}

Anchors refined(const std::vector<Box>& boxes, std::vector<Box> anchors) {
  struct Cluster {
    double width = 0, height = 0, members = 0;
  };
  double overlap = 0, previous = -1;
  for (int round = 0; round < kMostRounds && overlap != previous; ++round) {
    std::vector<Cluster> clusters(anchors.size());
    previous = std::exchange(overlap, 0);
    for (const Box& box : boxes) {
      const size_t best = nearest(box, anchors);
      clusters[best] = {clusters[best].width + box.width, clusters[best].height + box.height,
                        clusters[best].members + 1};
      overlap += shape_iou(box, anchors[best]);
    }
    for (size_t i = 0; i < anchors.size(); ++i) {
      const auto [width, height, members] = clusters[i];
      if (members > 0) anchors[i] = {0, 0, static_cast<float>(width / members), static_cast<float>(height / members)};
    }
  }
  std::ranges::stable_sort(anchors, {}, area);
  return {anchors, overlap / static_cast<double>(boxes.size())};
}

}  // namespace

std::string Anchors::text(bool whole_numbers) const {
  const auto side = [&](float value) {
    return whole_numbers ? formatted("{:.0f}", std::max(value, 1.0F)) : formatted("{:.4f}", value);
  };
  std::string list;
  for (const Box& box : boxes)
    list += formatted("{}{},{}", list.empty() ? "" : ", ", side(box.width), side(box.height));
  return list;
}

std::vector<Box> box_sizes(const Split& split, Size size, bool letterbox) {
  std::vector<Box> boxes;
  for (const Example& example : split.examples) {
    double width = size.width, height = size.height;
    if (letterbox) {
      const double scale = std::min(width / example.size.width, height / example.size.height);
      width = scale * example.size.width;
      height = scale * example.size.height;
    }
    for (const Label& truth : example.truths)
      boxes.push_back(
          {0, 0, static_cast<float>(truth.box.width * width), static_cast<float>(truth.box.height * height)});
  }
  return boxes;
}

Anchors fit_anchors(const std::vector<Box>& boxes, int count) {
  if (boxes.empty()) fail(ErrorKind::data, {}, "anchors need boxes, but the training set has none");
  std::vector<Box> sample(clamped<size_t>(boxes.size(), count, kMostBoxes));
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = boxes[i * boxes.size() / sample.size()];
  Anchors best{{}, -1};
  for (int start = 0; start < kStarts; ++start) {
    Anchors found = refined(sample, first_anchors(sample, count, Random(0, start, 0, Purpose::anchors)));
    if (found.mean_iou > best.mean_iou) best = std::move(found);
  }
  return best;
}

}  // namespace dusknet
