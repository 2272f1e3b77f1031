#include "tools/data/augment/augment.h"

#include <algorithm>

namespace dusknet {
namespace {

struct ColourChange {
  float saturation, value, hue;  // two factors, and sixths of a turn

  // Free of branches, so that the compiler vectorises it.
  void apply(float* rgb) const {
    const float r = rgb[0], g = rgb[1], b = rgb[2];
    const float top = greater(r, greater(g, b)), range = top - lesser(r, lesser(g, b));
    const float peak = r == top ? 0.0F : g == top ? 2.0F : 4.0F, slope = r == top ? g - b : g == top ? b - r : r - g;
    const float angle = peak + slope / (range + 1e-20F) + hue;
    for (int c = 0; c < 3; ++c) {
      const float turns =
          (angle - 2 * static_cast<float>(c) + 27) / 6;  // positive, and half a turn from this channel's peak
      const float distance = std::fabs(6 * (turns - static_cast<float>(static_cast<int>(turns))) - 3);
      rgb[c] = clamped(value * (top - range * saturation * clamped(distance - 1, 0.0F, 1.0F)), 0.0F, 1.0F);
    }
  }
};

}  // namespace

std::array<Tile, 4> mosaic_tiles(Shape canvas, Random& random) {
  const int x = static_cast<int>(random.uniform(0.2F, 0.8F) * static_cast<float>(canvas.w));
  const int y = static_cast<int>(random.uniform(0.2F, 0.8F) * static_cast<float>(canvas.h));
  return {{{0, x, 0, y}, {x, canvas.w, 0, y}, {0, x, y, canvas.h}, {x, canvas.w, y, canvas.h}}};
}

void vary_colour(const View& canvas, Tile tile, const Augmentation& options, Random& random) {
  const ColourChange change{random.factor(options.saturation), random.factor(options.exposure),
                            6 * random.uniform(-options.hue, options.hue)};
  if (change.saturation == 1 && change.value == 1 && change.hue == 0) return;
  const ptrdiff_t width = tile.right - tile.left;
  for (int y = tile.top; y < tile.bottom; ++y) {
    float* row = canvas.row(0, y, tile.left);
    if (canvas.c == 3) {
      for (ptrdiff_t x = 0; x < width; ++x) change.apply(row + 3 * x);
    } else if (canvas.c == 4) {
      for (ptrdiff_t x = 0; x < width; ++x) change.apply(row + 4 * x);
    } else {
      for (ptrdiff_t x = 0; x < width; ++x) row[x * canvas.c] = lesser(row[x * canvas.c] * change.value, 1.0F);
    }
  }
}

}  // namespace dusknet
