#include <algorithm>
#include <utility>

#include "tools/data/augment/augment.h"
#include "tools/vision/outline.h"
#include "tools/vision/resample.h"

namespace dusknet {
namespace {

// Along one axis: a window of the image, stretched to the canvas's length and then moved by `shift` pixels.
struct Stretch {
  int source, canvas;
  bool mirrored = false;
  int before = 0, after = 0;  // margins: positive cuts, negative pads
  int shift = 0;

  int window() const { return std::max(source - before - after, 1); }
  int scaled(float share) const { return static_cast<int>(share * static_cast<float>(source)); }

  // Brings the window's end to a mosaic's cut, and its padding out of sight as far as the tile stays covered.
  void meet_cut(int tile_begin, int tile_end, bool gather_margins) {
    const bool first_half = tile_end < canvas;
    int &inner = first_half ? after : before, &outer = first_half ? before : after;
    if (gather_margins) inner += std::exchange(outer, 0);
    const auto padding = static_cast<int>(
        clamped<std::int64_t>(std::int64_t{-inner} * canvas / source, 0, canvas - (tile_end - tile_begin)));
    shift = first_half ? tile_end - canvas + padding : tile_begin - padding;
  }

  std::vector<Blend> blends(int begin, int end) const {
    std::vector<Blend> result;
    for (int i = begin; i < end; ++i) {
      const double position = clamped((i - shift + 0.5) * window() / canvas - 0.5, 0.0, window() - 1.0);
      const int low = static_cast<int>(position);
      result.push_back({cell(before + low), cell(before + low + 1), static_cast<float>(position - low)});
    }
    return result;
  }

  // From a fraction of the image to one of the canvas.
  float place(float fraction) const {
    const double in_window = ((mirrored ? 1.0 - fraction : fraction) * source - before) / window();
    return static_cast<float>(in_window + static_cast<double>(shift) / canvas);
  }
  float zoom() const { return static_cast<float>(source) / static_cast<float>(window()); }
  int cell(int position) const {
    return position < 0 || position >= source ? -1 : mirrored ? source - 1 - position : position;
  }
};

// Estimated from a thumbnail.
Colour mean_colour(const Bitmap& image) {
  constexpr int kSide = 16;
  std::array<float, size_t{kSide} * kSide * 4> values{};
  const View thumbnail = dense_view({1, image.channels, kSide, kSide}, values.data());
  fit_image(image, {.fit = Fit::stretch}, thumbnail);
  Colour mean{};
  for (size_t i = 0; i < thumbnail.count(); ++i) mean[i % image.channels] += values[i] / (kSide * kSide);
  return mean;
}

class Composer {
 public:
  Composer(const Split& split, const Augmentation& options, Random& random)
      : split_(split), options_(options), random_(random) {}

  void draw(int index, const View& canvas, Tile tile) {
    const std::shared_ptr<const Bitmap> image = split_.image(index);

    Stretch x{image->width, canvas.w, options_.may_mirror(split_.examples[index].truths) && random_.coin()},
        y{image->height, canvas.h};
    choose_margins(x, y);
    if (tile.right - tile.left < canvas.w || tile.bottom - tile.top < canvas.h) {
      const bool gather_margins = random_.coin();
      x.meet_cut(tile.left, tile.right, gather_margins);
      y.meet_cut(tile.top, tile.bottom, gather_margins);
    }
    resample(*image, x.blends(tile.left, tile.right), y.blends(tile.top, tile.bottom), mean_colour(*image), canvas,
             {0, 0, tile.top, tile.left});
    vary_colour(canvas, tile, options_, random_);

    const auto share = [](int pixels, int side) { return static_cast<float>(pixels) / static_cast<float>(side); };
    const Edges bounds{share(tile.left, canvas.w), share(tile.right, canvas.w), share(tile.top, canvas.h),
                       share(tile.bottom, canvas.h)};
    const Example& example = split_.examples[index];
    const auto in_sample = [&](Point point) { return Point{.x = x.place(point.x), .y = y.place(point.y)}; };
    for (size_t i = 0; i < example.truths.size(); ++i) {
      const auto& [class_id, box] = example.truths[i];
      const Box whole{x.place(box.x), y.place(box.y), box.width * x.zoom(), box.height * y.zoom()},
          seen = common(edges(whole), bounds).box();
      if (area(seen) < options_.min_visible * area(whole)) continue;
      if (seen.width < share(1, canvas.w) || seen.height < share(1, canvas.h)) continue;
      truths_.push_back({{.class_id = class_id, .box = seen}});
      if (!example.outlines.empty()) truths_.back().outline = moved(example.outlines[i], in_sample);
    }
  }

  // Shuffled, since their order settles which of two truths keeps a slot.
  std::vector<OutlinedLabel> truths() {
    for (int i = static_cast<int>(truths_.size()); i > 1; --i) std::swap(truths_[i - 1], truths_[random_.below(i)]);
    return std::move(truths_);
  }

 private:
  void choose_margins(Stretch& x, Stretch& y) {
    const float zoom = std::max(options_.resize, 1 / options_.resize), least = (1 - zoom) / 2,
                most = options_.resize < 1 ? 0 : (1 - 1 / zoom) / 2;
    const float first = random_.uniform(least, most), second = random_.uniform(least, most);
    for (Stretch* axis : {&x, &y}) {
      axis->before = axis->scaled(random_.uniform(-options_.jitter, options_.jitter)) + axis->scaled(first);
      axis->after = axis->scaled(random_.uniform(-options_.jitter, options_.jitter)) + axis->scaled(second);
      const Stretch& other = axis == &x ? y : x;
      const auto padding =
          static_cast<int>((std::int64_t{other.source} * axis->canvas / other.canvas - axis->source) / 2);
      if (options_.preparation.fit != Fit::letterbox || padding <= 0) continue;
      axis->before -= padding;
      axis->after -= padding;
    }
  }

  const Split& split_;
  const Augmentation& options_;
  Random& random_;
  std::vector<OutlinedLabel> truths_;
};

}  // namespace

std::vector<OutlinedLabel> augment_for_detector(const Split& split, int first, const Augmentation& options,
                                                Random random, const View& canvas) {
  const Tile whole{0, canvas.w, 0, canvas.h};
  Composer composer(split, options, random);
  const bool mixes = random.coin();
  if (mixes && options.mosaic) {
    for (const Tile tile : mosaic_tiles(canvas, random))
      composer.draw(std::exchange(first, random.below(split.size())), canvas, tile);
  } else {
    composer.draw(first, canvas, whole);
    if (mixes && options.mixup)
      mix_with(canvas, [&](const View& other) { composer.draw(random.below(split.size()), other, whole); });
  }
  return composer.truths();
}

}  // namespace dusknet
