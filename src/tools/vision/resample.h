// Bilinear resampling of a bitmap into a network's input: floats from 0 to 1, channels last.
#pragma once

#include <array>
#include <optional>

#include "dusknet/results.h"
#include "engine/core/preparation.h"
#include "engine/core/tensor.h"
#include "tools/vision/bitmap.h"

namespace dusknet {

using Colour = std::array<float, 4>;

// Along one axis, an output takes (1 - weight) of source cell `low` and `weight` of cell `high`; -1 is the fill.
struct Blend {
  int low = -1, high = -1;
  float weight = 0;
};

// Outputs [begin, end) of a series that starts at `origin` and takes `step` of the `source` cells for each. Those whose
// centres lie outside the source are the fill.
std::vector<Blend> linear_blends(int source, float origin, float step, int begin, int end);

// Writes columns.size() x rows.size() pixels from `corner` on; `to` says how far apart rows lie.
void resample(const Bitmap& bitmap, const std::vector<Blend>& columns, const std::vector<Blend>& rows,
              const Colour& fill, const View& to, Cell corner = {});

// Where the picture lies in the network's input, in shares of that.
struct Frame {
  float left = 0, top = 0, width = 1, height = 1;

  Box to_image(const Box& box) const {
    return {.x = (box.x - left) / width,
            .y = (box.y - top) / height,
            .width = box.width / width,
            .height = box.height / height};
  }
  Box to_input(const Box& box) const {
    return {.x = left + box.x * width,
            .y = top + box.y * height,
            .width = box.width * width,
            .height = box.height * height};
  }
};

// What is left of the input's size under the preparation's `trim`.
Size trimmed_size(const Bitmap& bitmap, const Preparation& preparation, Size input);
// Under `trim`, `to` has that size, and `untrimmed` is the input's.
Frame fit_image(const Bitmap& bitmap, const Preparation& preparation, const View& to,
                std::optional<Size> untrimmed = {});

}  // namespace dusknet
