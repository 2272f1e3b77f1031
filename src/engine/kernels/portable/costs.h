// The reported loss, added up where the gradients were made so that a device never waits for the host.
#pragma once

#include "engine/core/portable.h"

namespace dusknet {

// The share of one slot of a head, or of one value of a classifier. A head's first three are sums of squared gradients.
struct Costs {
  float box = 0, objectness = 0, classes = 0;
  float misfit = 0, matches = 0;  // the sum of 1 - IoU over the truths assigned to a slot, and their number

  DUSK_PORTABLE void add(const Costs& other) {
    *this = {box + other.box, objectness + other.objectness, classes + other.classes, misfit + other.misfit,
             matches + other.matches};
  }
};

constexpr size_t kCostFloats = sizeof(Costs) / sizeof(float);

struct Loss {
  double box = 0, objectness = 0, classes = 0;

  double total() const { return box + objectness + classes; }
  DUSK_PORTABLE void add(const Loss& other, double weight) {
    box += weight * other.box;
    objectness += weight * other.objectness;
    classes += weight * other.classes;
  }
};

struct LossTally {
  static constexpr size_t kParts = 256;
  Loss loss;
  Costs parts[kParts];
};

struct SumCosts {
  const Costs* costs;
  size_t size;
  LossTally* tally;

  size_t count() const { return LossTally::kParts; }
  DUSK_PORTABLE void operator()(size_t part) const {
    Costs sum;
    for (size_t i = part; i < size; i += LossTally::kParts) sum.add(costs[i]);
    tally->parts[part] = sum;
  }
};

// How Darknet reports the IoU family of losses: the mean misfit in place of the box's part, and the other parts scaled.
// One element is an image, so that the result does not depend on the batch. Its first slot gets the whole mean.
struct ReportOverlap {
  Costs* costs;
  size_t images, slots_per_image;
  float box_scale, other_scale;

  size_t count() const { return images; }
  DUSK_PORTABLE void operator()(size_t image) const {
    Costs *own = costs + image * slots_per_image, sum;
    for (size_t i = 0; i < slots_per_image; ++i) {
      sum.add(own[i]);
      own[i] = {};
    }
    own[0] = {box_scale * sum.misfit / greater(sum.matches, 1.0F), other_scale * sum.objectness,
              other_scale * sum.classes};
  }
};

// After SumCosts.
struct AddLoss {
  LossTally* tally;

  double weight;

  size_t count() const { return 1; }
  DUSK_PORTABLE void operator()(size_t /*i*/) const {
    Costs sum;
    for (const Costs& part : tally->parts) sum.add(part);
    tally->loss.add({sum.box, sum.objectness, sum.classes}, weight);
  }
};

}  // namespace dusknet
