#include <numbers>

#include "tools/data/augment/warp.h"
#include "tools/vision/resample.h"

namespace dusknet {

void augment_as_asked(const Split& split, int example, const Augmentation& options, Random random, const View& canvas,
                      Mask* mask) {
  const std::shared_ptr<const Bitmap> photo = split.image(example);
  const Frame frame = fit_image(*photo, options.preparation, canvas);
  const auto width = static_cast<float>(canvas.w), height = static_cast<float>(canvas.h);
  const float zoom = random.uniform(options.min_crop, options.max_crop),
              aspect = std::sqrt(random.factor(options.aspect));
  const float angle = random.uniform(-options.angle, options.angle) * std::numbers::pi_v<float> / 180;
  const float mirror = options.flip && random.coin() ? -1 : 1, cosine = std::cos(angle) / zoom,
              sine = std::sin(angle) / zoom;
  const float left = random.uniform(-1, 1) * (1 - 1 / zoom) / 2, top = random.uniform(-1, 1) * (1 - 1 / zoom) / 2;

  // A point (u, v) from the canvas's centre, in shares of it, shows what prediction has at 1/2 + shift + a u + b v.
  // This gives that place in a picture of `source` pixels, for a grid of `cells` that covers the canvas.
  const auto plane = [](float shift, float a, float b, float begin, float length, int source, Size cells) {
    const float pixels = static_cast<float>(source) / length, across = a / static_cast<float>(cells.width),
                down = b / static_cast<float>(cells.height);
    return Plane{.origin = (0.5F + shift + (across - a + down - b) / 2 - begin) * pixels - 0.5F,
                 .per_column = across * pixels,
                 .per_row = down * pixels};
  };
  const auto planes = [&](Size source, Size cells) {
    return std::pair(plane(left, mirror * cosine * aspect, -sine * aspect * height / width, frame.left, frame.width,
                           source.width, cells),
                     plane(top, mirror * sine / aspect * width / height, cosine / aspect, frame.top, frame.height,
                           source.height, cells));
  };

  const Tile whole{.left = 0, .right = canvas.w, .top = 0, .bottom = canvas.h};
  if (zoom != 1 || aspect != 1 || angle != 0 || mirror < 0) {
    const auto [x, y] = planes({photo->width, photo->height}, {canvas.w, canvas.h});
    (photo->wide ? warp<std::uint16_t> : warp<std::uint8_t>)(*photo, x, y, canvas, whole, options.preparation.fill);
  }
  vary_colour(canvas, whole, options, random);
  if (mask == nullptr) return;

  const std::shared_ptr<const Mask> truth = split.reduced_mask(example);
  const auto [x, y] = planes({truth->width, truth->height}, {mask->width, mask->height});
  for (int row = 0; row < mask->height; ++row) {
    for (int column = 0; column < mask->width; ++column) {
      const float i = x.at(column, row) + 0.5F, j = y.at(column, row) + 0.5F;
      const bool inside =
          i >= 0 && i < static_cast<float>(truth->width) && j >= 0 && j < static_cast<float>(truth->height);
      mask->classes.push_back(inside ? truth->classes[static_cast<size_t>(j) * truth->width + static_cast<size_t>(i)]
                                     : kIgnoredPixel);
    }
  }
}

}  // namespace dusknet
