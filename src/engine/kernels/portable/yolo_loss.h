// The gradient of [yolo]. These are Darknet's rules, written down directly: no loss has them as its derivative.
//
// One element is one slot, which looks through its image's truths, so no two elements write the same place. With p for
// a squashed value, the slot's 5 + classes entries of dx are overwritten by:
//   objectness  p - 1 if a truth is assigned here; 0 if the slot's box overlaps one by more than ignore_thresh; else p
//   classes     p - [is the truth's class]
//   box         the error in offsets and log sizes, or minus box_push()
// The logistic's own derivative is left out, which for objectness and classes makes these cross-entropy's gradients.
// A truth is assigned to the cell that holds its centre, in the anchors that suits() accepts.
#pragma once

#include "engine/kernels/portable/box_rule.h"
#include "engine/kernels/portable/truths.h"

namespace dusknet {

struct YoloRules {
  float ignore_thresh, truth_thresh, iou_thresh;
  BoxLoss iou_thresh_kind, iou_loss;
  float iou_normalizer, obj_normalizer, cls_normalizer, delta_normalizer, max_delta, label_smooth_eps;
  bool objectness_smooth, focal_loss;
};

struct YoloLoss {
  static constexpr float kBelieved = 0.25F;  // Darknet's fixed bound on a class's probability

  Head head;
  YoloRules rules;
  const Box* all_anchors;  // every head's, since a truth goes to the best of them all
  int anchor_count;
  const int* mask;
  const float* class_weights;  // null without counters_per_class
  TruthTable table;
  View dx;
  Costs* costs;

  size_t count() const { return head.slots(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Slot slot = head.slot(i);
    float* g = dx.row(slot.n, slot.row, slot.column) + static_cast<size_t>(slot.anchor) * head.entries();
    for (int entry = 0; entry < head.entries(); ++entry) g[entry] = 0;
    const Box box = head.box(slot);
    const float objectness = head.squash(slot.raw[kObjectness]);
    judge_unassigned(slot, box, objectness, g);

    Costs cost;
    for (const Label* truth = table.begin(slot.n); truth != table.end(slot.n); ++truth) {
      if (!head.holds_centre(slot, truth->box) || !suits(mask[slot.anchor], truth->box)) continue;
      fit_box(slot, box, *truth, g);
      if (!rules.objectness_smooth || g[kObjectness] == 0) {
        g[kObjectness] = weight(*truth) * rules.obj_normalizer * (objectness - 1);
      }
      fit_class(slot, *truth, g + kFirstClass);
      cost.misfit += 1 - (rules.iou_loss == BoxLoss::giou ? giou(box, truth->box) : iou(box, truth->box));
      cost.matches += 1;
    }
    if (rules.iou_thresh < 1 && g[kObjectness] != 0) average_over_classes(g);
    add_squares(g, head.entries(), cost);
    costs[i] = cost;
    for (int entry = 0; entry < head.entries(); ++entry) g[entry] *= rules.delta_normalizer;
  }

  DUSK_PORTABLE float weight(const Label& truth) const {
    return class_weights != nullptr ? class_weights[truth.class_id] : 1;
  }

  // Objectness as if no truth were assigned here. A slot is spared only if it also believes in some class.
  DUSK_PORTABLE void judge_unassigned(const Slot& slot, const Box& box, float objectness, float* g) const {
    float best = 0;
    const Label* truth = table.nearest(slot.n, box, best);
    g[kObjectness] = rules.obj_normalizer * objectness;
    for (int c = 0; c < head.classes && best > rules.ignore_thresh; ++c) {
      if (head.probability(slot, c) <= kBelieved) continue;
      g[kObjectness] = rules.objectness_smooth ? rules.obj_normalizer * (objectness - best) : 0;
      break;
    }
    if (truth == nullptr || best <= rules.truth_thresh) return;
    g[kObjectness] = rules.obj_normalizer * (objectness - (rules.objectness_smooth ? best * best : 1));
    fit_class(slot, *truth, g + kFirstClass);
    if (rules.objectness_smooth) {
      g[kFirstClass + truth->class_id] = weight(*truth) * (head.probability(slot, truth->class_id) - best * best);
    }
    fit_box(slot, box, *truth, g);
  }

  // The best of all heads' anchors by shape, and any other that fits better than iou_thresh.
  DUSK_PORTABLE bool suits(int anchor, const Box& truth) const {
    int best = 0;
    for (int other = 1; other < anchor_count; ++other) {
      if (shape_iou(all_anchors[other], truth) > shape_iou(all_anchors[best], truth)) best = other;
    }
    const Box centred{0, 0, truth.width, truth.height};
    return anchor == best ||
           (rules.iou_thresh < 1 && overlap(rules.iou_thresh_kind, all_anchors[anchor], centred) > rules.iou_thresh);
  }

  DUSK_PORTABLE void fit_box(const Slot& slot, Box box, const Label& truth, float* g) const {
    const float scale = rules.iou_normalizer * weight(truth);
    if (rules.iou_loss == BoxLoss::mse) {
      const Box target = head.target(slot, truth.box);
      const float small_boxes_more = scale * (2 - area(truth.box));
      g[0] += small_boxes_more * (head.offset(slot.raw[0]) - target.x);
      g[1] += small_boxes_more * (head.offset(slot.raw[1]) - target.y);
      g[2] += small_boxes_more * (slot.raw[2] - target.width);
      g[3] += small_boxes_more * (slot.raw[3] - target.height);
      return;
    }
    if (box.width == 0) box.width = 1;
    if (box.height == 0) box.height = 1;
    const Box push = box_push(rules.iou_loss, box, truth.box);
    const auto limited = [&](float value) {
      return std::isfinite(value) ? clamped(value, -rules.max_delta, rules.max_delta) : 0;
    };
    g[0] -= limited(scale * push.x);
    g[1] -= limited(scale * push.y);
    g[2] -= limited(scale * push.width * (head.new_coords ? 1 : std::exp(slot.raw[2])));
    g[3] -= limited(scale * push.height * (head.new_coords ? 1 : std::exp(slot.raw[3])));
  }

  DUSK_PORTABLE void fit_class(const Slot& slot, const Label& truth, float* g) const {
    const int own = truth.class_id;
    const float off = rules.label_smooth_eps / 2, on = 1 - off;
    if (g[own] != 0) {  // an earlier truth took this slot too, which makes it multi-label
      g[own] = weight(truth) * (head.probability(slot, own) - on);
    } else if (rules.focal_loss) {  // gamma 2 and alpha 1/2
      const float q = head.probability(slot, own) + 1e-15F, focus = (1 - q) * (1 - q - 2 * q * std::log(q)) / 2;
      for (int c = 0; c < head.classes; ++c) g[c] = focus * (head.probability(slot, c) - (c == own ? 1.0F : 0.0F));
    } else {
      for (int c = 0; c < head.classes; ++c) g[c] = head.probability(slot, c) - (c == own ? on : off);
      if (class_weights != nullptr) g[own] *= weight(truth) * rules.cls_normalizer;
    }
  }

  // Several truths may have added to one box's gradient. Darknet counts them by the classes that are pushed up.
  DUSK_PORTABLE void average_over_classes(float* g) const {
    float wanted = 0;
    for (int c = 0; c < head.classes; ++c) wanted += g[kFirstClass + c] < 0 ? 1 : 0;
    for (int entry = 0; entry < kObjectness && wanted > 0; ++entry) g[entry] /= wanted;
  }
};

}  // namespace dusknet
