// How the numbers in a detection head ([yolo], [region] or [anchor_free]) become boxes and scores.
#pragma once

#include "engine/core/box.h"
#include "engine/core/tensor.h"
#include "engine/kernels/portable/activation.h"

namespace dusknet {

// A slot is one anchor at one cell. Its channels are tx, ty, tw, th, objectness and the classes.
constexpr int kObjectness = 4, kFirstClass = 5;

// Darknet's "greedynms" is DIoU too, with a fixed power.
enum class NmsKind { plain, greedy, diou };

struct Suppression {
  NmsKind kind = NmsKind::plain;
  float beta = 0.6F;
  float overlap = 0.45F;  // of two boxes of a class, past which the worse is dropped
  bool merges = false;    // a box that is kept moves to the mean of those that agree with it
};

struct Slot {
  int n, row, column, anchor;
  const float* raw;
};

struct Head {
  bool region = false;
  int classes = 0, slots_per_cell = 0;
  float scale_x_y = 1;
  bool new_coords = false;       // the input is already squashed, and sizes grow as squares
  bool softmax = false;          // [region] only; otherwise its classes stay raw
  float least_objectness = 0;    // below it, a slot is not decoded
  const Box* anchors = nullptr;  // per slot of a cell; sizes as fractions of the network's input
  View x;
  bool gaussian = false;     // each of a box's four numbers is followed by its uncertainty, and there is no loss
  float corner = 0;          // the predicted point is that many box sides from the centre
  bool anchor_free = false;  // a cell has one slot, whose anchor is the cell itself, and whose offsets are not squashed
  bool has_objectness = true;
  bool best_class_only = false;  // as in Ultralytics' models
  // If positive, a box is the distances to its left, top, right and bottom: each as logits of 0, 1, 2... cells, or with
  // one bin as the number of cells itself.
  int bins = 0;

  DUSK_PORTABLE int spread() const { return gaussian ? 2 : 1; }
  DUSK_PORTABLE int objectness_entry() const { return (bins > 0 ? bins : spread()) * kObjectness; }
  DUSK_PORTABLE int first_class() const { return objectness_entry() + (has_objectness ? 1 : 0); }
  DUSK_PORTABLE int entries() const { return first_class() + classes; }
  DUSK_PORTABLE size_t slots() const { return static_cast<size_t>(x.pixels()) * slots_per_cell; }
  DUSK_PORTABLE Slot slot(size_t i) const {
    const int pixel = static_cast<int>(i / slots_per_cell), anchor = static_cast<int>(i % slots_per_cell);
    return {pixel / (x.w * x.h), pixel / x.w % x.h, pixel % x.w, anchor,
            x.row(pixel) + static_cast<size_t>(anchor) * entries()};
  }

  DUSK_PORTABLE float squash(float raw) const { return new_coords ? raw : logistic(raw); }
  // The centre's place within its cell.
  DUSK_PORTABLE float offset(float raw) const {
    return anchor_free ? raw : scale_x_y * squash(raw) - (scale_x_y - 1) / 2;
  }
  // The size as a multiple of the anchor's, and the inverse.
  DUSK_PORTABLE float growth(float raw) const { return new_coords ? 4 * raw * raw : std::exp(raw); }
  DUSK_PORTABLE float raw_growth(float ratio) const { return new_coords ? std::sqrt(ratio / 4) : std::log(ratio); }

  DUSK_PORTABLE Box box(const Slot& slot) const {
    if (bins > 0) {
      const float left = mean_bin(slot, 0), top = mean_bin(slot, 1), right = mean_bin(slot, 2),
                  bottom = mean_bin(slot, 3);
      const auto across = static_cast<float>(x.w), down = static_cast<float>(x.h);
      return {.x = (static_cast<float>(slot.column) + (1 + right - left) / 2) / across,
              .y = (static_cast<float>(slot.row) + (1 + bottom - top) / 2) / down,
              .width = (left + right) / across,
              .height = (top + bottom) / down};
    }
    const size_t step = spread();
    return placed(slot, {offset(slot.raw[0]), offset(slot.raw[step]), slot.raw[2 * step], slot.raw[3 * step]});
  }
  DUSK_PORTABLE float mean_bin(const Slot& slot, int side) const {
    const float* logits = slot.raw + static_cast<size_t>(side) * bins;
    if (bins == 1) return logits[0];
    float largest = -INFINITY, sum = 0, weighted = 0;
    for (int i = 0; i < bins; ++i) largest = greater(largest, logits[i]);
    for (int i = 0; i < bins; ++i) {
      const float odds = std::exp(logits[i] - largest);
      sum += odds;
      weighted += odds * static_cast<float>(i);
    }
    return weighted / sum;
  }
  // From the offsets within the cell, and the raw sizes.
  DUSK_PORTABLE Box placed(const Slot& slot, const Box& own) const {
    Box box{(static_cast<float>(slot.column) + own.x) / static_cast<float>(x.w),
            (static_cast<float>(slot.row) + own.y) / static_cast<float>(x.h),
            growth(own.width) * anchors[slot.anchor].width, growth(own.height) * anchors[slot.anchor].height};
    if (corner != 0) box = {box.x - corner * box.width, box.y - corner * box.height, box.width, box.height};
    return box;
  }
  // A factor on the scores.
  DUSK_PORTABLE float certainty(const Slot& slot) const {
    return gaussian
               ? 1 - (logistic(slot.raw[1]) + logistic(slot.raw[3]) + logistic(slot.raw[5]) + logistic(slot.raw[7])) / 4
               : 1;
  }

  DUSK_PORTABLE float objectness(const Slot& slot) const {
    return has_objectness ? squash(slot.raw[objectness_entry()]) * certainty(slot) : 1;
  }

  // The log of the softmax's divisor, which probability() needs.
  DUSK_PORTABLE float normalizer(const Slot& slot) const {
    if (!softmax) return 0;
    float largest = -INFINITY, sum = 0;
    for (int c = 0; c < classes; ++c) largest = greater(largest, slot.raw[kFirstClass + c]);
    for (int c = 0; c < classes; ++c) sum += std::exp(slot.raw[kFirstClass + c] - largest);
    return largest + std::log(sum);
  }
  DUSK_PORTABLE float probability(const Slot& slot, int c, float normalizer = 0) const {
    const float raw = slot.raw[first_class() + c];
    return softmax ? std::exp(raw - normalizer) : region ? raw : squash(raw);
  }

  DUSK_PORTABLE bool holds_centre(const Slot& slot, const Box& truth) const {
    return slot.column == clamped(static_cast<int>(truth.x * static_cast<float>(x.w)), 0, x.w - 1) &&
           slot.row == clamped(static_cast<int>(truth.y * static_cast<float>(x.h)), 0, x.h - 1);
  }
  // What offset() and the raw sizes would be if the slot predicted `truth`.
  DUSK_PORTABLE Box target(const Slot& slot, const Box& truth) const {
    return {truth.x * static_cast<float>(x.w) - static_cast<float>(slot.column),
            truth.y * static_cast<float>(x.h) - static_cast<float>(slot.row),
            raw_growth(truth.width / anchors[slot.anchor].width),
            raw_growth(truth.height / anchors[slot.anchor].height)};
  }
};

// The layer's output tensor as Darknet has it. [region]'s is ordered [row][column][anchor][entry] when flattened.
struct ActivateHead {
  Head head;
  View y;

  size_t count() const { return head.slots(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Slot slot = head.slot(i);
    const float normalizer = head.normalizer(slot);
    for (int entry = 0; entry < head.entries(); ++entry) {
      float value = slot.raw[entry];
      if (entry >= head.first_class()) {
        value = head.probability(slot, entry - head.first_class(), normalizer);
      } else if (entry == head.objectness_entry() || entry % head.spread() == 1) {
        value = head.squash(value);
      } else if (entry < 2 * head.spread() && !head.region) {
        value = head.offset(value);
      }
      const int c = slot.anchor * head.entries() + entry;
      y[head.region ? y.flat_cell(slot.n, (slot.row * y.w + slot.column) * y.c + c)
                    : Cell{slot.n, c, slot.row, slot.column}] = value;
    }
  }
};

}  // namespace dusknet
