// [yolo] with loss=matched: a true loss, in which every truth trains many slots at once, so that few steps suffice.
//
// A slot matches a truth if its anchor is within kMostRatio of the truth's width and height, and its cell is the
// truth's own or the nearer neighbour along x or y. Of several, it takes the one whose centre is nearest. Its loss is
//   box_weight * (1 - CIoU) + class_weight * sum(BCE(class, is the truth's))     if it matches
//   + objectness_weight * BCE(objectness, max(CIoU, 0) or else 0)                with that target held constant
// The head's input holds probabilities, which round to 1 past a logit of 17. So the loss reads the logits behind them,
// and dx, which is overwritten, is the gradient of those. One element is one slot.
#pragma once

#include "engine/kernels/portable/box_rule.h"
#include "engine/kernels/portable/dual.h"
#include "engine/kernels/portable/truths.h"

namespace dusknet {

// IoU - (distance of centres / diagonal of the hull)^2 - nu^2 / (1 - IoU + nu), where nu is the gap in aspect.
DUSK_PORTABLE inline Dual complete_iou(const Box& box, const Box& truth) {
  constexpr float kTiny = 1e-7F;
  const Dual x = Dual::input(0, box.x), y = Dual::input(1, box.y), w = Dual::input(2, box.width),
             h = Dual::input(3, box.height);
  const Dual left = x - w / 2, right = x + w / 2, top = y - h / 2, bottom = y + h / 2;
  const Edges t = edges(truth);
  const Dual both = greater<Dual>(lesser<Dual>(right, t.right) - greater<Dual>(left, t.left), 0) *
                    greater<Dual>(lesser<Dual>(bottom, t.bottom) - greater<Dual>(top, t.top), 0);
  const Dual overlap = both / (w * h + area(truth) - both + kTiny);
  const Dual across = greater<Dual>(right, t.right) - lesser<Dual>(left, t.left),
             down = greater<Dual>(bottom, t.bottom) - lesser<Dual>(top, t.top);
  const Dual distance =
      ((x - truth.x) * (x - truth.x) + (y - truth.y) * (y - truth.y)) / (across * across + down * down + kTiny);
  const Dual turn = std::atan(truth.width / truth.height) - arctangent(w / (h + kTiny)),
             nu = 4 / kPiSquared * turn * turn;
  return overlap - distance - nu * nu / (1 - overlap + nu + kTiny);
}

struct MatchedLoss {
  static constexpr float kMostRatio = 4;  // a size is at most (2 * 1)^2 anchors

  Head head;
  View sums;        // of the layer before
  Epilogue affine;  // from those to the logits
  float box_weight, objectness_weight, class_weight;
  TruthTable table;
  View dx;
  Costs* costs;

  size_t count() const { return head.slots(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Slot slot = head.slot(i);
    const int first = slot.anchor * head.entries();
    const auto logit = [&](int entry) {
      return affine.affine(sums.row(slot.n, slot.row, slot.column)[first + entry], first + entry);
    };
    float* g = dx.row(slot.n, slot.row, slot.column) + first;
    for (int entry = 0; entry < head.entries(); ++entry) g[entry] = 0;
    Costs cost;
    float quality = 0;
    if (const Label* truth = match(slot)) {
      const Dual fit = complete_iou(in_cells(head.box(slot)), in_cells(truth->box));
      const Box anchor = in_cells(head.anchors[slot.anchor]);
      // How x, y, width and height move with their probabilities; a size is (2p)^2 anchors.
      const float by_input[] = {head.scale_x_y, head.scale_x_y, 8 * slot.raw[2] * anchor.width,
                                8 * slot.raw[3] * anchor.height};
      for (int entry = 0; entry < kObjectness; ++entry)
        g[entry] = -box_weight * fit.slopes[entry] * by_input[entry] * derivative(Activation::logistic, logit(entry));
      cost.box = box_weight * (1 - fit.value);
      quality = greater(fit.value, 0.0F);
      for (int c = 0; c < head.classes; ++c)
        cost.classes +=
            cross_entropy(logit(kFirstClass + c), c == truth->class_id ? 1 : 0, class_weight, g[kFirstClass + c]);
    }
    cost.objectness = cross_entropy(logit(kObjectness), quality, objectness_weight, g[kObjectness]);
    costs[i] = cost;
  }

  // Cells are square, where fractions of a wide input are not.
  DUSK_PORTABLE Box in_cells(const Box& box) const {
    const auto across = static_cast<float>(head.x.w), down = static_cast<float>(head.x.h);
    return {box.x * across, box.y * down, box.width * across, box.height * down};
  }

  DUSK_PORTABLE const Label* match(const Slot& slot) const {
    const Box& anchor = head.anchors[slot.anchor];
    const auto near = [](float a, float b) { return a < kMostRatio * b && b < kMostRatio * a; };
    const Label* found = nullptr;
    float least = INFINITY;
    for (const Label* truth = table.begin(slot.n); truth != table.end(slot.n); ++truth) {
      // From the cell's centre: at most 1/2 along both axes in the truth's own cell, and under 1 along one in a
      // neighbour.
      const Box own = in_cells(truth->box);
      const float x = std::fabs(own.x - static_cast<float>(slot.column) - 0.5F),
                  y = std::fabs(own.y - static_cast<float>(slot.row) - 0.5F);
      if (greater(x, y) >= 1 || lesser(x, y) > 0.5F || x * x + y * y >= least) continue;
      if (!near(truth->box.width, anchor.width) || !near(truth->box.height, anchor.height)) continue;
      least = x * x + y * y;
      found = truth;
    }
    return found;
  }

  // -t log(p) - (1 - t) log(1 - p) = softplus(logit) - t logit, whose slope is p - t.
  DUSK_PORTABLE static float cross_entropy(float logit, float target, float weight, float& gradient) {
    gradient = weight * (logistic(logit) - target);
    return weight * (softplus(logit) - target * logit);
  }
};

}  // namespace dusknet
