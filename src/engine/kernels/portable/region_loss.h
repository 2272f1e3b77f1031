// The gradient of [region], by Darknet's rules. One element is one slot. dx is overwritten.
#pragma once

#include "engine/kernels/portable/truths.h"

namespace dusknet {

struct RegionRules {
  float thresh, coord_scale, object_scale, noobject_scale, class_scale;
  bool bias_match, rescore;
};

struct RegionLoss {
  Head head;
  RegionRules rules;
  bool warming_up;  // pull every slot towards its anchor
  TruthTable table;
  View dx;
  Costs* costs;

  size_t count() const { return head.slots(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Slot slot = head.slot(i);
    float* g = dx.row(slot.n, slot.row, slot.column) + static_cast<size_t>(slot.anchor) * head.entries();
    for (int entry = 0; entry < head.entries(); ++entry) g[entry] = 0;
    const Box box = head.box(slot);
    float best = 0;
    table.nearest(slot.n, box, best);
    if (best <= rules.thresh) g[kObjectness] = rules.noobject_scale * squashed_error(slot.raw[kObjectness], 0);
    if (warming_up) fit_box(slot, {0.5F, 0.5F, 0, 0}, 0.01F, g);

    for (const Label* truth = table.begin(slot.n); truth != table.end(slot.n); ++truth) {
      if (!head.holds_centre(slot, truth->box) || best_anchor(i - slot.anchor, truth->box) != slot.anchor) continue;
      fit_box(slot, head.target(slot, truth->box), rules.coord_scale, g);
      g[kObjectness] =
          rules.object_scale * squashed_error(slot.raw[kObjectness], rules.rescore ? iou(box, truth->box) : 1);
      const float normalizer = head.normalizer(slot);
      for (int c = 0; c < head.classes; ++c) {
        g[kFirstClass + c] =
            rules.class_scale * (head.probability(slot, c, normalizer) - (c == truth->class_id ? 1.0F : 0.0F));
      }
    }
    costs[i] = {};
    add_squares(g, head.entries(), costs[i]);
  }

  // The derivative of (logistic(raw) - target)^2 / 2.
  DUSK_PORTABLE static float squashed_error(float raw, float target) {
    return (logistic(raw) - target) * derivative(Activation::logistic, raw);
  }

  DUSK_PORTABLE static void fit_box(const Slot& slot, const Box& target, float scale, float* g) {
    g[0] = scale * squashed_error(slot.raw[0], target.x);
    g[1] = scale * squashed_error(slot.raw[1], target.y);
    g[2] = scale * (slot.raw[2] - target.width);
    g[3] = scale * (slot.raw[3] - target.height);
  }

  DUSK_PORTABLE int best_anchor(size_t first_slot, const Box& truth) const {
    int best = 0;
    float most = 0;
    for (int anchor = 0; anchor < head.slots_per_cell; ++anchor) {
      const float value =
          shape_iou(rules.bias_match ? head.anchors[anchor] : head.box(head.slot(first_slot + anchor)), truth);
      if (value > most) {
        most = value;
        best = anchor;
      }
    }
    return best;
  }
};

}  // namespace dusknet
