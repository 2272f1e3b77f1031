// The loss of loss=dynamic and loss=matched: a true loss, in which every truth trains many slots, so few steps suffice.
//
// Under loss=dynamic, assignment.h says which truth a slot has. Under loss=matched, a slot matches a truth if its
// anchor is within kMostRatio of the truth's width and height, and its cell is the truth's own or the nearer neighbour
// along x or y; of several, it takes the one whose centre is nearest. With q = max(CIoU, 0), held constant, a slot's
// loss is
//   box_weight * (1 - CIoU) + class_weight * sum(BCE(class, is the truth's))     if it has a truth
//   + objectness_weight * BCE(objectness, q or else 0)
// In a head with no objectness, the classes stand for it: every slot has class_weight * sum(BCE(class, q or else 0)).
// Sides that are distributions add the cross-entropy against the two bins on either side of the true distance.
// Sides that are plain numbers add their absolute errors, which can mend a box that is inside out.
//
// Under new_coords the head's input holds probabilities, which round to 1 past a logit of 17. So the loss reads the
// logits behind them. dx, which is overwritten, is the gradient of the logits. One element is one slot.
#pragma once

#include "engine/kernels/portable/assignment.h"
#include "engine/kernels/portable/box_rule.h"
#include "engine/kernels/portable/dual.h"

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

  static constexpr float kBinsWeight = 0.05F;  // of each side's distribution, against the box's 1 - CIoU

  static constexpr float kDistanceWeight = 0.01F;  // of the error in cells of a side that is one number

  Head head;
  View sums;        // of the layer before, or the head's input itself where that holds logits
  Epilogue affine;  // from those to the logits
  float box_weight, objectness_weight, class_weight;
  TruthTable table;
  const SlotOwner* owners;  // null under loss=matched
  View dx;
  Costs* costs;

  size_t count() const { return head.slots(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Slot slot = head.slot(i);
    float* g = dx.row(slot.n, slot.row, slot.column) + static_cast<size_t>(slot.anchor) * head.entries();
    for (int entry = 0; entry < head.entries(); ++entry) g[entry] = 0;

    Costs cost;
    float quality = 0;
    const Label* truth = owners != nullptr ? owners[i].truth : match(slot);
    if (truth != nullptr) {
      const Dual fit = complete_iou(in_cells(head.box(slot)), in_cells(truth->box));
      cost.box = box_weight * (1 - fit.value);
      if (head.bins > 0) {
        cost.box += fit_distributions(slot, fit, truth->box, g);
      } else {
        fit_box(slot, fit, g);
      }
      quality = greater(fit.value, 0.0F);
    }
    // Until the classes' gradients take their place, these hold the targets.
    float* of_classes = g + head.first_class();
    for (const Label* other = table.begin(slot.n); truth != nullptr && other != table.end(slot.n); ++other) {
      if (other == truth || (owners != nullptr && share_a_box(*other, *truth)))
        of_classes[other->class_id] = head.has_objectness ? 1 : quality;
    }
    for (int c = 0; c < head.classes && (truth != nullptr || !head.has_objectness); ++c)
      cost.classes += cross_entropy(logit(slot, head.first_class() + c), of_classes[c], class_weight, of_classes[c]);
    if (const int entry = head.objectness_entry(); head.has_objectness)
      cost.objectness = cross_entropy(logit(slot, entry), quality, objectness_weight, g[entry]);
    costs[i] = cost;
  }

  DUSK_PORTABLE float logit(const Slot& slot, int entry) const {
    const int channel = slot.anchor * head.entries() + entry;
    return affine.affine(sums.row(slot.n, slot.row, slot.column)[channel], channel);
  }

  // A centre is scale_x_y * logistic(t), or t itself with no anchors. A side is e^t anchors, or (2 logistic(t))^2.
  DUSK_PORTABLE void fit_box(const Slot& slot, const Dual& fit, float* g) const {
    const Box anchor = in_cells(head.anchors[slot.anchor]), box = in_cells(head.box(slot));
    for (int entry = 0; entry < kObjectness; ++entry) {
      const bool is_centre = entry < 2, is_squashed = is_centre ? !head.anchor_free : head.new_coords;
      float slope = head.scale_x_y;
      if (entry == 2) slope = head.new_coords ? 8 * slot.raw[2] * anchor.width : box.width;
      if (entry == 3) slope = head.new_coords ? 8 * slot.raw[3] * anchor.height : box.height;
      g[entry] = -box_weight * fit.slopes[entry] * slope *
                 (is_squashed ? derivative(Activation::logistic, logit(slot, entry)) : 1);
    }
  }

  // Each side is the mean m of a softmax p over the bins, so dm / d(logit i) = p_i (i - m). Returns the cross-entropy.
  DUSK_PORTABLE float fit_distributions(const Slot& slot, const Dual& fit, const Box& truth, float* g) const {
    const Edges wanted = edges(in_cells(truth));
    const float x = static_cast<float>(slot.column) + 0.5F, y = static_cast<float>(slot.row) + 0.5F;
    const float distances[] = {x - wanted.left, y - wanted.top, wanted.right - x, wanted.bottom - y};
    float cost = 0;
    for (int side = 0; side < 4; ++side, g += head.bins) {
      const float* logits = slot.raw + static_cast<size_t>(side) * head.bins;
      // A side moves the centre by a half, and the size by one.
      const float slope = (side < 2 ? -0.5F : 0.5F) * fit.slopes[side % 2] + fit.slopes[2 + side % 2];
      if (head.bins == 1) {
        const float error = logits[0] - distances[side];
        g[0] = box_weight * (std::copysign(kDistanceWeight, error) - slope);
        cost += box_weight * kDistanceWeight * std::fabs(error);
        continue;
      }
      float largest = -INFINITY, sum = 0;
      for (int bin = 0; bin < head.bins; ++bin) largest = greater(largest, logits[bin]);
      for (int bin = 0; bin < head.bins; ++bin) sum += std::exp(logits[bin] - largest);

      const float mean = head.mean_bin(slot, side),
                  distance = clamped(distances[side], 0.0F, static_cast<float>(head.bins - 1));
      for (int bin = 0; bin < head.bins; ++bin) {
        const float log_p = logits[bin] - largest - std::log(sum), p = std::exp(log_p);
        const float target = greater(1 - std::fabs(distance - static_cast<float>(bin)), 0.0F);
        g[bin] = box_weight * (kBinsWeight * (p - target) - slope * p * (static_cast<float>(bin) - mean));
        cost -= box_weight * kBinsWeight * target * log_p;
      }
    }
    return cost;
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
