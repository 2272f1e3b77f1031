// Resampling through an affine map.
#pragma once

#include <algorithm>
#include <cmath>

#include "tools/data/augment/augment.h"

namespace dusknet {

// A source coordinate, as a function of the canvas's column and row.
struct Plane {
  float origin, per_column, per_row;
  float at(int column, int row) const {
    return origin + per_column * static_cast<float>(column) + per_row * static_cast<float>(row);
  }
};

// Bilinear, and `fill` outside the image.
template <class Sample>
void warp(const Bitmap& image, Plane across, Plane down, const View& canvas, Tile tile, float fill) {
  const auto* samples = reinterpret_cast<const Sample*>(image.bytes.data());
  for (int row = tile.top; row < tile.bottom; ++row) {
    for (int column = tile.left; column < tile.right; ++column) {
      const float x = clamped(across.at(column, row), -2.0F, static_cast<float>(image.width));
      const float y = clamped(down.at(column, row), -2.0F, static_cast<float>(image.height));
      const int left = static_cast<int>(x + 2) - 2, top = static_cast<int>(y + 2) - 2;
      float* pixel = canvas.row(0, row, column);
      std::fill_n(pixel, canvas.c, fill);
      for (int corner = 0; corner < 4; ++corner) {
        const int i = left + corner % 2, j = top + corner / 2;
        if (i < 0 || i >= image.width || j < 0 || j >= image.height) continue;
        const float weight = (1 - std::fabs(x - static_cast<float>(i))) * (1 - std::fabs(y - static_cast<float>(j))) *
                             (1.0F / static_cast<Sample>(-1));
        const Sample* source = samples + (static_cast<size_t>(j) * image.width + i) * canvas.c;
        for (int c = 0; c < canvas.c; ++c)
          pixel[c] += weight * (static_cast<float>(source[c]) - fill * static_cast<Sample>(-1));
      }
    }
  }
}

}  // namespace dusknet
