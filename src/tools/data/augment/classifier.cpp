#include <algorithm>
#include <numbers>
#include <utility>

#include "tools/data/augment/augment.h"
#include "tools/data/augment/warp.h"
#include "tools/vision/resample.h"

namespace dusknet {
namespace {

// Darknet scales, turns and crops to a square, mirrors that and resizes it. Here it is all one map, sampled once.
void draw_example(const Bitmap& image, const Augmentation& options, Random& random, const View& canvas, Tile tile) {
  const auto real = [](int value) { return static_cast<float>(value); };
  const float width = real(image.width), height = real(image.height), square = real(std::max(canvas.w, canvas.h));
  const float aspect = random.factor(options.aspect);
  const float shorter = std::round(random.uniform(options.min_crop, options.max_crop) * real(canvas.w));
  const float scale = std::max(shorter, 1.0F) / std::max(1.0F, std::trunc(std::min(height, width * aspect)));
  const float angle = random.uniform(-options.angle, options.angle) * std::numbers::pi_v<float> / 180;
  const auto offset = [&](float side) {
    return random.uniform(-1, 1) * std::max(0.0F, (side - square) / 2) - square / 2;
  };
  const float left = offset(width * scale / aspect), top = offset(height * scale);
  const float across = (square - 1) / real(std::max(canvas.w - 1, 1)),
              down = (square - 1) / real(std::max(canvas.h - 1, 1));
  const bool flip = options.flip && random.coin();

  // From the image's centre, before turning.
  const Plane e{(flip ? left + square - 1 : left) * aspect / scale, (flip ? -across : across) * aspect / scale, 0},
      f{top / scale, 0, down / scale};
  const float cosine = std::cos(angle), sine = std::sin(angle);
  const Plane x{width / 2 + e.origin * cosine - f.origin * sine, e.per_column * cosine, -f.per_row * sine};
  const Plane y{height / 2 + e.origin * sine + f.origin * cosine, e.per_column * sine, f.per_row * cosine};
  (image.wide ? warp<std::uint16_t> : warp<std::uint8_t>)(image, x, y, canvas, tile, 0);
  vary_colour(canvas, tile, options, random);
}

// For a network that will see whole photos: each edge moves in or out a little, and nothing more is lost.
void draw_whole(const Bitmap& image, const Augmentation& options, Random& random, const View& canvas, Tile tile) {
  const float most = std::max(1 - 1 / options.max_crop, 0.0F) / 2;  // of a side
  const bool flip = options.flip && random.coin();
  // In source pixels for each of the canvas's: the same along both axes, under a letterbox.
  const float across = static_cast<float>(image.width) / static_cast<float>(canvas.w),
              down = static_cast<float>(image.height) / static_cast<float>(canvas.h);
  const bool boxed = options.preparation.fit == Fit::letterbox;
  const auto blends = [&](int source, int cells, float own_step, int begin, int end, bool mirrored) {
    const float length = static_cast<float>(cells) * (boxed ? std::max(across, down) : own_step);
    const float start = options.preparation.top_left ? 0 : (static_cast<float>(source) - length) / 2;
    const float first = start + length * random.uniform(-most / 2, most),
                last = start + length * (1 - random.uniform(-most / 2, most));
    const float step = (last - first) / static_cast<float>(cells);
    return mirrored ? linear_blends(source, last, -step, begin, end) : linear_blends(source, first, step, begin, end);
  };
  const std::vector<Blend> columns = blends(image.width, canvas.w, across, tile.left, tile.right, flip);
  const float fill = options.preparation.fill;
  resample(image, columns, blends(image.height, canvas.h, down, tile.top, tile.bottom, false), {fill, fill, fill, fill},
           canvas, {.y = tile.top, .x = tile.left});
  vary_colour(canvas, tile, options, random);
}

Tile cutmix_tile(Shape canvas, Random& random) {
  const int width = static_cast<int>(random.uniform(0.3F, 0.8F) * static_cast<float>(canvas.w));
  const int height = static_cast<int>(random.uniform(0.3F, 0.8F) * static_cast<float>(canvas.h));
  const int left = random.below(canvas.w - width + 1), top = random.below(canvas.h - height + 1);
  return {left, left + width, top, top + height};
}

}  // namespace

void augment_for_classifier(const Split& split, int first, const Augmentation& options, Random random,
                            const View& canvas, std::span<float> target) {
  const Tile whole{0, canvas.w, 0, canvas.h};
  const auto share = [&](Tile tile) {
    return static_cast<float>((tile.right - tile.left) * (tile.bottom - tile.top)) /
           static_cast<float>(canvas.pixels());
  };
  const auto draw = [&](int index, const View& to, Tile tile, float weight) {
    const auto draw_one = options.preparation.fit == Fit::centre_crop ? draw_example : draw_whole;
    draw_one(*split.image(index), options, random, to, tile);
    target[split.examples[index].class_id] += weight;
  };

  if (!(options.mixup || options.cutmix || options.mosaic) || random.coin()) {
    draw(first, canvas, whole, 1);
  } else if (options.mosaic && (!options.cutmix || random.coin())) {
    for (const Tile tile : mosaic_tiles(canvas, random))
      draw(std::exchange(first, random.below(split.size())), canvas, tile, share(tile));
  } else if (options.cutmix) {
    const Tile patch = cutmix_tile(canvas, random);
    draw(first, canvas, whole, 1 - share(patch));
    draw(random.below(split.size()), canvas, patch, share(patch));
  } else {
    draw(first, canvas, whole, 0.5F);
    mix_with(canvas, [&](const View& other) { draw(random.below(split.size()), other, whole, 0.5F); });
  }

  const float others = options.label_smoothing / std::max(static_cast<float>(target.size()) - 1, 1.0F);
  for (float& value : target) value = value * (1 - options.label_smoothing) + (1 - value) * others;
}

}  // namespace dusknet
