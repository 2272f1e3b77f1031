// Overlap between boxes, for losses, suppression and metrics.
#pragma once

#include <cmath>

#include "dusknet/results.h"
#include "engine/core/portable.h"

namespace dusknet {

struct Edges {
  float left, right, top, bottom;

  DUSK_PORTABLE float width() const { return right - left; }
  DUSK_PORTABLE float height() const { return bottom - top; }
  DUSK_PORTABLE Box box() const { return {(left + right) / 2, (top + bottom) / 2, width(), height()}; }
};

DUSK_PORTABLE inline Edges edges(const Box& box) {
  return {box.x - box.width / 2, box.x + box.width / 2, box.y - box.height / 2, box.y + box.height / 2};
}

// Its width or height is negative when the two are apart.
DUSK_PORTABLE inline Edges common(const Edges& a, const Edges& b) {
  return {greater(a.left, b.left), lesser(a.right, b.right), greater(a.top, b.top), lesser(a.bottom, b.bottom)};
}

DUSK_PORTABLE inline Edges hull(const Edges& a, const Edges& b) {
  return {lesser(a.left, b.left), greater(a.right, b.right), lesser(a.top, b.top), greater(a.bottom, b.bottom)};
}

DUSK_PORTABLE inline Box clipped(const Box& box) { return common(edges(box), {0, 1, 0, 1}).box(); }
DUSK_PORTABLE inline float area(const Box& box) { return box.width * box.height; }
DUSK_PORTABLE inline float squared(float value) { return value * value; }

DUSK_PORTABLE inline float intersection(const Box& a, const Box& b) {
  const Edges both = common(edges(a), edges(b));
  return both.width() > 0 && both.height() > 0 ? both.width() * both.height() : 0;
}

DUSK_PORTABLE inline float iou(const Box& a, const Box& b) {
  const float both = intersection(a, b);
  return both > 0 ? both / (area(a) + area(b) - both) : 0;
}

// The IoU that two boxes would have with the same centre.
DUSK_PORTABLE inline float shape_iou(const Box& a, const Box& b) {
  return iou({0, 0, a.width, a.height}, {0, 0, b.width, b.height});
}

DUSK_PORTABLE inline float giou(const Box& a, const Box& b) {
  const float enclosing = area(hull(edges(a), edges(b)).box()), either = area(a) + area(b) - intersection(a, b);
  return enclosing > 0 ? iou(a, b) - (enclosing - either) / enclosing : iou(a, b);
}

// IoU - (distance of centres^2 / diagonal of the hull^2)^power
DUSK_PORTABLE inline float diou(const Box& a, const Box& b, float power) {
  const Edges outer = hull(edges(a), edges(b));
  const float diagonal = squared(outer.width()) + squared(outer.height());
  if (diagonal == 0) return iou(a, b);
  return iou(a, b) - std::pow((squared(a.x - b.x) + squared(a.y - b.y)) / diagonal, power);
}

}  // namespace dusknet
