// The reported loss, added up where the gradients were made so that a device never waits for the host.
#pragma once

#include "core/portable.h"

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

// How Darknet reports the IoU family of losses: the mean misfit, and the other parts scaled.
struct OverlapReport {
  bool used = false;
  float box_scale = 1, other_scale = 1;
};

// After SumCosts.
struct AddLoss {
  LossTally* tally;
  OverlapReport overlap;
  double weight;

  size_t count() const { return 1; }
  DUSK_PORTABLE void operator()(size_t /*i*/) const {
    Costs sum;
    for (const Costs& part : tally->parts) sum.add(part);
    const Loss by_overlap{overlap.box_scale * sum.misfit / greater(sum.matches, 1.0F),
                          overlap.other_scale * sum.objectness, overlap.other_scale * sum.classes};
    tally->loss.add(overlap.used ? by_overlap : Loss{sum.box, sum.objectness, sum.classes}, weight);
  }
};

}  // namespace dusknet
