// What the heads' losses share.
#pragma once

#include "engine/kernels/portable/costs.h"
#include "engine/kernels/portable/head.h"

namespace dusknet {

struct TruthTable {
  const Label* truths = nullptr;
  const int* first = nullptr;  // per image, and one more

  DUSK_PORTABLE const Label* begin(int n) const { return truths + first[n]; }
  DUSK_PORTABLE const Label* end(int n) const { return truths + first[n + 1]; }

  // The truth that `box` overlaps most, if any; `best` receives their IoU.
  DUSK_PORTABLE const Label* nearest(int n, const Box& box, float& best) const {
    const Label* found = nullptr;
    best = 0;
    for (const Label* truth = begin(n); truth != end(n); ++truth) {
      if (const float value = iou(box, truth->box); value > best) {
        best = value;
        found = truth;
      }
    }
    return found;
  }
};

DUSK_PORTABLE inline void add_squares(const float* gradient, int entries, Costs& costs) {
  for (int entry = 0; entry < entries; ++entry)
    (entry < kObjectness    ? costs.box
     : entry == kObjectness ? costs.objectness
                            : costs.classes) += squared(gradient[entry]);
}

}  // namespace dusknet
