#pragma once

#include "engine/api/arguments.h"
#include "tools/data/dataset.h"

namespace dusknet {

inline DataChoices data_choices(double holdout, const std::string& format, std::optional<bool> background) {
  if (!(holdout >= 0 && holdout < 1)) fail(ErrorKind::argument, {}, "holdout must be from 0 to under 1");
  if (format.empty()) return {.holdout = holdout, .unlabelled_are_background = background};
  const auto word = std::ranges::find(kFormatWords, format);
  if (word == kFormatWords.end())
    fail(ErrorKind::argument, {}, "'{}' is not a format; use yolo, voc, coco or labelme", format);
  return {.holdout = holdout,
          .format = static_cast<Format>(word - kFormatWords.begin()),
          .unlabelled_are_background = background};
}

inline void require_thresholds(std::initializer_list<float> thresholds) {
  for (const float threshold : thresholds) {
    if (!(threshold >= 0 && threshold <= 1))
      fail(ErrorKind::argument, {}, "a threshold must be from 0 to 1, not {}", threshold);
  }
}

inline std::optional<Size> tile_choice(bool tile, int side) {
  if (side < 0 || side > kMaxSide) fail(ErrorKind::argument, {}, "a tile's side must be from 0 to 2^20, not {}", side);
  return tile || side > 0 ? std::optional(Size{side, side}) : std::nullopt;
}

}  // namespace dusknet
