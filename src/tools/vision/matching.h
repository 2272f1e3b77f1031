// Pairs detections with true boxes. Scores, mistakes and confusions all match this way.
#pragma once

#include <optional>
#include <span>

#include "engine/core/box.h"

namespace dusknet {

// A true box that a detection touches.
struct Overlap {
  int truth;  // its place in the image's list
  float iou;
};

// The box's overlaps with the truths of one class, or else with all of them.
inline std::vector<Overlap> overlaps(const Box& box, std::span<const Label> truths, std::optional<int> class_id = {}) {
  std::vector<Overlap> touched;
  for (int i = 0; i < std::ssize(truths); ++i) {
    if (class_id.value_or(truths[i].class_id) != truths[i].class_id) continue;
    if (const float shared = iou(box, truths[i].box); shared > 0) touched.push_back({.truth = i, .iou = shared});
  }
  return touched;
}

// The least IoU that is more than `iou`.
inline float above(float iou) { return std::nextafter(iou, 2.0F); }

// Gives each of one image's truths to one detection at most. Offer the detections best first.
class Matcher {
 public:
  explicit Matcher(size_t truths) : taken_(truths) {}
  bool is_taken(int truth) const { return taken_[truth]; }

  // The free truth with the largest IoU, if that is at least `least`. Of equal ones it is the last, as in COCO's tools.
  std::optional<Overlap> best(std::span<const Overlap> candidates, float least) const {
    std::optional<Overlap> chosen;
    for (const Overlap& candidate : candidates) {
      if (!taken_[candidate.truth] && candidate.iou >= (chosen ? chosen->iou : least)) chosen = candidate;
    }
    return chosen;
  }

  // Like best(), and the chosen truth is then no longer free.
  std::optional<Overlap> take(std::span<const Overlap> candidates, float least) {
    const std::optional<Overlap> chosen = best(candidates, least);
    if (chosen) taken_[chosen->truth] = true;
    return chosen;
  }

 private:
  std::vector<bool> taken_;
};

}  // namespace dusknet
