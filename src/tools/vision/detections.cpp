#include "tools/vision/detections.h"

#include <algorithm>
#include <array>
#include <optional>

namespace dusknet {
namespace {

// Squashed values at or below `probability` come from raw ones below this, so most slots need no exponential.
float raw_bound(const Head& head, float probability) {
  if (head.new_coords) return probability;
  return probability > 0.999F ? 6 : std::log(probability / (1 - probability)) - 1e-3F;
}

// The boxes of one class that have been kept, edge by edge, so that the compiler can test several at a time.
class KeptBoxes {
 public:
  void add(const Box& box) {
    const Edges sides = edges(box);
    left_.push_back(sides.left);
    right_.push_back(sides.right);
    top_.push_back(sides.top);
    bottom_.push_back(sides.bottom);
    boxes_.push_back(box);
  }

  // DIoU is never above IoU, so only blocks in which some IoU is near the threshold need the exact measure.
  bool hide(const Box& box, Suppression suppression, float threshold) const {
    constexpr size_t kBlock = 32;
    const Edges sides = edges(box);
    const float own_area = area(box), nearly = threshold * 0.999F;
    for (size_t first = 0; first < boxes_.size(); first += kBlock) {
      const size_t end = std::min(first + kBlock, boxes_.size());
      int near = 0;
      for (size_t i = first; i < end; ++i) {
        const Edges other{left_[i], right_[i], top_[i], bottom_[i]}, both = common(sides, other);
        const float shared = both.width() * both.height();
        near |= static_cast<int>(both.width() > 0) &
                static_cast<int>(shared > nearly * (own_area + other.width() * other.height() - shared));
      }
      for (size_t i = first; i < end && near != 0; ++i) {
        if (iou(box, boxes_[i]) <= threshold) continue;
        if (suppression.kind == NmsKind::plain) return true;
        if (diou(box, boxes_[i], suppression.kind == NmsKind::greedy ? 0.6F : suppression.beta) > threshold)
          return true;
      }
    }
    return false;
  }

 private:
  std::vector<float> left_, right_, top_, bottom_;
  std::vector<Box> boxes_;
};

// Only boxes that touch can hide each other, so a class with many is kept by the cells of a grid over the image.
class KeptGrid {
 public:
  explicit KeptGrid(int candidates)
      : side_(clamped(static_cast<int>(std::sqrt(candidates / 128)), 1, 32)),
        cells_(static_cast<size_t>(side_) * side_) {}

  // Keeps the box unless an earlier one hides it.
  bool admit(const Box& box, Suppression suppression, float threshold) {
    const auto cell = [&](float place) {
      return static_cast<int>(clamped(place, 0.0F, 0.999F) * static_cast<float>(side_));
    };
    const auto [left, right, top, bottom] = edges(box);
    for (const bool adding : {false, true}) {
      for (int y = cell(top); y <= cell(bottom); ++y) {
        for (int x = cell(left); x <= cell(right); ++x) {
          KeptBoxes& kept = cells_[y * side_ + x];
          if (!adding && kept.hide(box, suppression, threshold)) return false;
          if (adding) kept.add(box);
        }
      }
    }
    return true;
  }

 private:
  int side_;
  std::vector<KeptBoxes> cells_;
};

// Several slots learn each object, and the mean of their boxes, by score, is tighter than the best one alone. It looks
// only at the boxes that begin near a survivor's left edge, as all that overlap it so much do.
void merge_boxes(std::vector<SlotDetection>& survivors, std::vector<SlotDetection> found) {
  const auto key = [](const Detection& object) { return std::pair(object.class_id, edges(object.box).left); };
  std::ranges::stable_sort(found, {}, key);
  for (Detection& kept : survivors) {
    const float left = edges(kept.box).left, reach = kept.box.width * (1 / kLeastOverlapToMerge - 1);
    Box sum{};
    float weights = 0;
    for (auto other = std::ranges::lower_bound(found, std::pair(kept.class_id, left - reach), {}, key);
         other != found.end() && key(*other) <= std::pair(kept.class_id, left + reach); ++other) {
      if (other->score > kept.score || iou(other->box, kept.box) < kLeastOverlapToMerge) continue;
      const float weight = other->score * other->score;
      sum = {.x = sum.x + weight * other->box.x,
             .y = sum.y + weight * other->box.y,
             .width = sum.width + weight * other->box.width,
             .height = sum.height + weight * other->box.height};
      weights += weight;
    }
    if (weights > 0)
      kept.box = {
          .x = sum.x / weights, .y = sum.y / weights, .width = sum.width / weights, .height = sum.height / weights};
  }
}

}  // namespace

PixelBox Box::in_pixels(int image_width, int image_height) const {
  const Edges sides = edges(clipped(*this));
  const auto pixels = [](float share, int side, int most) {
    return static_cast<int>(std::lround(clamped(static_cast<double>(share) * side, 0.0, static_cast<double>(most))));
  };
  const int left = pixels(sides.left, image_width, image_width), top = pixels(sides.top, image_height, image_height);
  return {left, top, pixels(sides.width(), image_width, image_width - left),
          pixels(sides.height(), image_height, image_height - top)};
}

void decode_head(const Head& head, int image, float threshold, std::vector<SlotDetection>& found) {
  // [region]'s raw classes may exceed 1, so there a low objectness rules nothing out.
  const bool bounded = !head.region || head.softmax;
  const float least = bounded ? raw_bound(head, threshold) : -INFINITY;
  const int cells = head.x.h * head.x.w;
  for (int pixel = image * cells; pixel < (image + 1) * cells; ++pixel) {
    for (int anchor = 0; anchor < head.slots_per_cell; ++anchor) {
      // Without objectness, the best class stands for it.
      const float* raw = head.x.row(pixel) + static_cast<size_t>(anchor) * head.entries();
      if (!((head.has_objectness ? raw[head.objectness_entry()]
                                 : *std::max_element(raw + head.first_class(), raw + head.entries())) > least))
        continue;
      const size_t number = static_cast<size_t>(pixel) * head.slots_per_cell + anchor;
      const Slot slot = head.slot(number);
      const float objectness = head.objectness(slot), normalizer = head.normalizer(slot);
      const Box box = head.box(slot);
      const bool inside_out = box.width < 0 || box.height < 0;  // as sides that are plain distances can be
      if (objectness < head.least_objectness || inside_out || !std::isfinite(box.x + box.y + area(box))) continue;
      if (head.best_class_only) {
        const auto best = static_cast<int>(std::max_element(raw + head.first_class(), raw + head.entries()) - raw) -
                          head.first_class();
        if (const float score = objectness * head.probability(slot, best); score > threshold)
          found.push_back({{.class_id = best, .score = score, .box = box}, number});
        continue;
      }
      const float least_class = head.region ? -INFINITY : raw_bound(head, threshold / objectness);
      for (int c = 0; c < head.classes; ++c) {
        if (slot.raw[head.first_class() + c] < least_class) continue;
        const float score = objectness * head.probability(slot, c, normalizer);
        if (score > threshold) found.push_back({{.class_id = c, .score = score, .box = box}, number});
      }
    }
  }
}

std::vector<float> decode_slots(const Head& head, std::span<const float> output) {
  const size_t cells = static_cast<size_t>(head.x.h) * head.x.w, entries = head.entries(), slots = head.slots_per_cell,
               step = head.spread();
  std::vector<float> rows(head.slots() * (kFirstClass + head.classes));
  std::vector<float> logits(size_t{4} * head.bins);
  float* row = rows.data();
  for (size_t i = 0; i < head.slots(); ++i) {
    const size_t cell = i / slots % cells, anchor = i % slots;
    // [region]'s output is channels last, and its offsets are still raw.
    const float* first =
        &output[head.region ? i * entries : (i / slots / cells * slots + anchor) * entries * cells + cell];
    const auto at = [&](size_t entry) { return first[head.region ? entry : entry * cells]; };
    const auto offset = [&](size_t entry) { return head.region ? head.offset(at(entry)) : at(entry); };
    for (size_t entry = 0; entry < logits.size(); ++entry) logits[entry] = at(entry);
    const Slot slot{.row = static_cast<int>(cell / head.x.w),
                    .column = static_cast<int>(cell % head.x.w),
                    .anchor = static_cast<int>(anchor),
                    .raw = logits.data()};
    const Box box =
        head.bins > 0 ? head.box(slot) : head.placed(slot, {offset(0), offset(step), at(2 * step), at(3 * step)});
    const float objectness = head.has_objectness ? at(head.objectness_entry()) : 1,
                certainty = head.gaussian ? 1 - (at(1) + at(3) + at(5) + at(7)) / 4 : 1;
    row = std::ranges::copy(std::array{box.x, box.y, box.width, box.height, objectness}, row).out;
    for (int c = 0; c < head.classes; ++c)
      *row++ = objectness < head.least_objectness ? 0 : objectness * certainty * at(head.first_class() + c);
  }
  return rows;
}

std::vector<SlotDetection> suppress(std::vector<SlotDetection> found, Suppression suppression, float threshold) {
  std::ranges::stable_sort(found, std::greater(), &Detection::score);
  if (found.empty() || threshold >= 1) return found;
  std::vector<int> counts(std::ranges::max(found, {}, &Detection::class_id).class_id + 1);
  for (const Detection& detection : found) ++counts[detection.class_id];
  std::vector<std::optional<KeptGrid>> kept(counts.size());
  std::vector<SlotDetection> survivors;
  for (const SlotDetection& detection : found) {
    std::optional<KeptGrid>& grid = kept[detection.class_id];
    if (!grid) grid.emplace(counts[detection.class_id]);
    if (grid->admit(detection.box, suppression, threshold)) survivors.push_back(detection);
  }
  if (suppression.merges) merge_boxes(survivors, found);
  return survivors;
}

std::vector<OutlinedObject> suppress_across_classes(const std::vector<OutlinedObject>& found, float threshold) {
  KeptGrid grid(static_cast<int>(found.size()));
  std::vector<OutlinedObject> survivors;
  for (const OutlinedObject& detection : found) {
    if (grid.admit(detection.box, {}, threshold)) survivors.push_back(detection);
  }
  return survivors;
}

}  // namespace dusknet
