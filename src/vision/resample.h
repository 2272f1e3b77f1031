// Bilinear resampling of a bitmap into a network's input: floats from 0 to 1, channels last.
#pragma once

#include <array>

#include "core/tensor.h"
#include "dusknet/results.h"
#include "vision/bitmap.h"

namespace dusknet {

using Colour = std::array<float, 4>;

// Along one axis, an output takes (1 - weight) of source cell `low` and `weight` of cell `high`; -1 is the fill.
struct Blend {
  int low = -1, high = -1;
  float weight = 0;
};

// Writes columns.size() x rows.size() pixels from `corner` on; `to` says how far apart rows lie.
void resample(const Bitmap& bitmap, const std::vector<Blend>& columns, const std::vector<Blend>& rows,
              const Colour& fill, const View& to, Cell corner = {});

enum class Fit { stretch, letterbox, centre_crop };

// The share of the network's input that a letterboxed image takes.
struct Frame {
  float width = 1, height = 1;

  Box to_image(const Box& box) const {
    return {(box.x - (1 - width) / 2) / width, (box.y - (1 - height) / 2) / height, box.width / width,
            box.height / height};
  }
};

// Darknet's ways: corners stay on corners, and there is no antialiasing.
Frame fit_image(const Bitmap& bitmap, Fit fit, const View& to);

}  // namespace dusknet
