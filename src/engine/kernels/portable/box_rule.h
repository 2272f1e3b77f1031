// Darknet's push on a predicted box under the IoU family of losses.
//
// It is not the gradient of the named loss: the size terms are doubled, the intersection of disjoint boxes is not
// clamped, and one distance term has the wrong sign. Published cfg files are tuned to it, so it is kept.
#pragma once

#include "engine/core/box.h"

namespace dusknet {

enum class BoxLoss { iou, giou, diou, ciou, mse };

constexpr float kPiSquared = 9.8696044F;

DUSK_PORTABLE inline float aspect_gap(const Box& box, const Box& truth) {
  return std::atan(truth.width / truth.height) - std::atan(box.width / box.height);
}

DUSK_PORTABLE inline float overlap(BoxLoss kind, const Box& a, const Box& b) {
  if (kind == BoxLoss::giou) return giou(a, b);
  if (kind == BoxLoss::diou) return diou(a, b, 0.6F);
  if (kind != BoxLoss::ciou) return iou(a, b);
  const float nu = 4 * squared(aspect_gap(a, b)) / kPiSquared;
  return diou(a, b, 1) - nu * nu / (1 - iou(a, b) + nu + 1e-6F);
}

// The direction that improves `box`, for each of its four numbers.
DUSK_PORTABLE inline Box box_push(BoxLoss kind, const Box& box, const Box& truth) {
  const Edges p = edges(box), t = edges(truth), inner = common(p, t), outer = hull(p, t);
  const float both = inner.width() * inner.height(), either = area(box) + area(truth) - both,
              enclosing = area(outer.box());
  const bool disjoint = inner.width() <= 0 || inner.height() <= 0;

  // Moving one edge outwards, which is `outside` the truth's when positive; lengths are along that edge.
  const auto outwards = [&](float outside, float length, float inner_length, float outer_length) {
    const float d_both = outside < 0 ? inner_length : 0, d_either = length - d_both;
    const float d_iou = either > 0 ? (either * d_both - both * d_either) / squared(either) : 0;
    if (kind != BoxLoss::giou) return d_iou;
    const float d_enclosing = outside > 0 ? outer_length : 0;
    return (disjoint ? 0 : d_iou) + (enclosing * d_either - either * d_enclosing) / squared(enclosing);
  };
  const float left = outwards(t.left - p.left, box.height, inner.height(), outer.height());
  const float right = outwards(p.right - t.right, box.height, inner.height(), outer.height());
  const float top = outwards(t.top - p.top, box.width, inner.width(), outer.width());
  const float bottom = outwards(p.bottom - t.bottom, box.width, inner.width(), outer.width());
  Box push{right - left, bottom - top, right + left, bottom + top};
  if (kind != BoxLoss::diou && kind != BoxLoss::ciou) return push;

  if (disjoint) push = {};
  const float diagonal = squared(outer.width()) + squared(outer.height());
  const float distance = (squared(box.x - truth.x) + squared(box.y - truth.y)) / squared(diagonal);
  const auto add_distance = [&](float gap, float span, bool low_outside, bool high_outside, float& centre,
                                float& size) {
    const float low = low_outside ? 1 : 0, high = high_outside ? 1 : 0;
    centre += 2 * gap / diagonal - 2 * span * distance * (high - low);
    size += span * distance * (high + low);
  };
  add_distance(truth.x - box.x, outer.width(), p.left<t.left, p.right> t.right, push.x, push.width);
  add_distance(truth.y - box.y, outer.height(), p.top<t.top, p.bottom> t.bottom, push.y, push.height);
  if (kind == BoxLoss::ciou) {
    const float theta = aspect_gap(box, truth), nu = 4 * theta * theta / kPiSquared;
    const float turn = 8 * theta / kPiSquared * nu / (1 - both / either + nu + 1e-6F);
    push.width += turn * box.height;
    push.height -= turn * box.width;
  }
  return push;
}

}  // namespace dusknet
