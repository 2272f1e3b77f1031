// What [outlines] means, and its loss. The prototypes are YOLACT's (Bolya et al., 2019).
//
// A slot has coefficients c, and perhaps a shape: a few logits on a grid over its box. Within that box, a point has the
// logit  z = c . prototypes + shape  of being inside the object, where both are blended bilinearly.
// Each of a truth's best few slots has the loss  weight * mean(BCE(z, whether the point is inside)),  over a grid of
// points about the truth. Those outside the slot's box cost nothing, and that box is held constant.
#pragma once

#include "engine/kernels/portable/assignment.h"

namespace dusknet {

// The points about one truth, in fractions of the input. It has none if the truth is only a box.
struct OutlinePoints {
  int columns = 0, rows = 0;
  Point first = {}, step = {};
  size_t start = 0;  // in the table's `inside`, where they go row after row

  DUSK_PORTABLE float x(int column) const { return first.x + static_cast<float>(column) * step.x; }
  DUSK_PORTABLE float y(int row) const { return first.y + static_cast<float>(row) * step.y; }
};

struct OutlineTable {
  const OutlinePoints* points = nullptr;  // for each truth
  const std::uint8_t* inside = nullptr;   // 1 or 0
  size_t truths = 0, all_points = 0;
};

// Along one axis of a grid: the two values about a place, and the second one's share.
struct Between {
  int first, second;
  float share;

  // `place` counts from the first of the values.
  DUSK_PORTABLE static Between values(float place, int count) {
    const float within = place > 0 ? lesser(place, static_cast<float>(count - 1)) : 0;
    const auto first = static_cast<int>(within);
    return {.first = first, .second = lesser(first + 1, count - 1), .share = within - static_cast<float>(first)};
  }
  // For a fraction of a map's side.
  DUSK_PORTABLE static Between cells(float fraction, int count) {
    return values(fraction * static_cast<float>(count) - 0.5F, count);
  }
  DUSK_PORTABLE float weight_of(int index) const {
    return (index == first ? 1 - share : 0) + (index == second ? share : 0);
  }
};

// Calls visit(row, column, weight) for the four values about a point.
template <class Visit>
DUSK_PORTABLE void for_corners(Between row, Between column, const Visit& visit) {
  visit(row.first, column.first, (1 - row.share) * (1 - column.share));
  visit(row.first, column.second, (1 - row.share) * column.share);
  visit(row.second, column.first, row.share * (1 - column.share));
  visit(row.second, column.second, row.share * column.share);
}

// How a slot's values are laid out: its coefficients, and then its shape, row after row.
struct OutlineForm {
  int shape_side = 0;

  DUSK_PORTABLE int values(int prototypes) const { return prototypes + shape_side * shape_side; }
  // A slot's, in a head's coefficients or in their gradient.
  DUSK_PORTABLE float* values_of(const View& map, size_t slot, int prototypes) const {
    const size_t length = values(prototypes), per_cell = map.c / length;
    return map.row(static_cast<int>(slot / per_cell)) + slot % per_cell * length;
  }
  // The shape's first and last values lie on the box's edges.
  DUSK_PORTABLE Between in_shape(float place, float low, float high) const {
    return Between::values((place - low) / (high - low) * static_cast<float>(shape_side - 1), greater(shape_side, 1));
  }
  DUSK_PORTABLE float shape_logit(const float* shape, Between row, Between column) const {
    float sum = 0;
    if (shape_side > 0)
      for_corners(row, column, [&](int y, int x, float weight) { sum += weight * shape[y * shape_side + x]; });
    return sum;
  }
};

// Four sums at once, which a compiler can keep in one vector.
DUSK_PORTABLE inline float prototype_logit(const float* coefficients, const float* prototypes, int count) {
  float sums[4] = {};
  int k = 0;
  for (; k + 4 <= count; k += 4) {
    for (int lane = 0; lane < 4; ++lane) sums[lane] += coefficients[k + lane] * prototypes[k + lane];
  }
  for (; k < count; ++k) sums[0] += coefficients[k] * prototypes[k];
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

// What both kernels know. They work on the slots of one head.
struct OutlineTerms {
  static constexpr int kSlots = 4;  // of a truth

  Assignment assignment;
  OutlineTable outlines;
  int head;
  OutlineForm form;
  View prototypes, coefficients;
  float* slopes;  // dz, for each of those slots and each point

  // The number of a truth's slot at that place among its best; -1 if it has none there, or one of another head.
  DUSK_PORTABLE ptrdiff_t slot_of(size_t truth, int place) const {
    const SlotCandidate& chosen = assignment.chosen[truth].best[place];
    if (chosen.slot == nullptr || chosen.head != head || chosen.slot->truth != assignment.table.truths + truth)
      return -1;
    return chosen.slot - assignment.heads[head].owners;
  }
  DUSK_PORTABLE float* slopes_of(const OutlinePoints& points, int place, int row) const {
    return slopes + place * outlines.all_points + points.start + static_cast<size_t>(row) * points.columns;
  }
};

// The costs, the slopes, and the gradient of the slots' values, which is added. One element is one place of one truth.
struct OutlineLoss {
  OutlineTerms terms;
  float weight;
  View gradient;  // null if it is not wanted
  Costs* costs;

  size_t count() const { return terms.outlines.truths * OutlineTerms::kSlots; }
  DUSK_PORTABLE void operator()(size_t i) const {
    const auto place = static_cast<int>(i % OutlineTerms::kSlots);
    const OutlinePoints points = terms.outlines.points[i / OutlineTerms::kSlots];
    const ptrdiff_t number = terms.slot_of(i / OutlineTerms::kSlots, place);
    costs[i] = {};
    if (number < 0 || points.rows == 0) return;
    const Head& head = terms.assignment.heads[terms.head].head;
    const Slot slot = head.slot(number);
    const OutlineForm& form = terms.form;
    const View& prototypes = terms.prototypes;
    const Edges box = edges(head.box(slot));
    const float *own = form.values_of(terms.coefficients, number, prototypes.c),
                share = weight / static_cast<float>(points.rows * points.columns);
    float *sums = gradient ? form.values_of(gradient, number, prototypes.c) : nullptr, cost = 0;
    const std::uint8_t* inside = terms.outlines.inside + points.start;
    for (int row = 0; row < points.rows; ++row) {
      const float y = points.y(row);
      const Between cell_row = Between::cells(y, prototypes.h), shape_row = form.in_shape(y, box.top, box.bottom);
      float* slope = terms.slopes_of(points, place, row);
      for (int column = 0; column < points.columns; ++column, ++inside, ++slope) {
        const float x = points.x(column), target = *inside;
        *slope = 0;
        if (!(x > box.left && x < box.right && y > box.top && y < box.bottom)) continue;
        const Between cell_column = Between::cells(x, prototypes.w),
                      shape_column = form.in_shape(x, box.left, box.right);
        float z = form.shape_logit(own + prototypes.c, shape_row, shape_column);
        for_corners(cell_row, cell_column, [&](int j, int k, float part) {
          z += part * prototype_logit(own, prototypes.row(slot.n, j, k), prototypes.c);
        });
        const float dz = *slope = share * (logistic(z) - target);
        cost += softplus(z) - target * z;
        if (sums == nullptr) continue;
        for_corners(cell_row, cell_column, [&](int j, int k, float part) {
          const float* cell = prototypes.row(slot.n, j, k);
          for (int c = 0; c < prototypes.c; ++c) sums[c] += dz * part * cell[c];
        });
        if (form.shape_side > 0)
          for_corners(shape_row, shape_column,
                      [&](int j, int k, float part) { sums[prototypes.c + j * form.shape_side + k] += dz * part; });
      }
    }
    costs[i].box = share * cost;
  }
};

// After OutlineLoss: the prototypes' gradient, which is added. One element is one row of one image.
struct PrototypeGradient {
  OutlineTerms terms;
  View gradient;

  size_t count() const { return static_cast<size_t>(gradient.n) * gradient.h; }
  DUSK_PORTABLE void operator()(size_t i) const {
    const int n = static_cast<int>(i / gradient.h), y = static_cast<int>(i % gradient.h);
    for (int truth = terms.assignment.table.first[n]; truth < terms.assignment.table.first[n + 1]; ++truth) {
      const OutlinePoints points = terms.outlines.points[truth];
      if (Between::cells(points.y(0), gradient.h).first > y ||
          Between::cells(points.y(points.rows - 1), gradient.h).second < y)
        continue;
      for (int place = 0; place < OutlineTerms::kSlots; ++place) {
        const ptrdiff_t slot = terms.slot_of(truth, place);
        for (int row = 0; row < points.rows && slot >= 0; ++row) {
          if (const float weight = Between::cells(points.y(row), gradient.h).weight_of(y); weight > 0)
            add_row(points, terms.slopes_of(points, place, row), weight,
                    terms.form.values_of(terms.coefficients, slot, gradient.c), gradient.row(n, y, 0));
        }
      }
    }
  }

  DUSK_PORTABLE void add_row(const OutlinePoints& points, const float* slopes, float weight, const float* coefficients,
                             float* cells) const {
    for (int column = 0; column < points.columns; ++column) {
      const Between at = Between::cells(points.x(column), gradient.w);
      const float to_second = weight * slopes[column] * at.share, to_first = weight * slopes[column] - to_second;
      for (int c = 0; c < gradient.c; ++c) cells[at.first * gradient.stride + c] += to_first * coefficients[c];
      for (int c = 0; c < gradient.c; ++c) cells[at.second * gradient.stride + c] += to_second * coefficients[c];
    }
  }
};

}  // namespace dusknet
