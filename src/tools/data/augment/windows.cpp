#include "tools/data/augment/windows.h"

#include <cmath>

#include "tools/vision/outline.h"
#include "tools/vision/resample.h"

namespace dusknet {
namespace {

// Shares of the windows: that are put on an object of the photo in turn, on one of any class, and that are mosaics.
constexpr float kOnAnObject = 0.75F, kByClass = 0.5F, kMosaics = 0.7F;
constexpr float kMostSlack = 0.1F;  // of a tile, that may lie off its photo

// The input's pixels that the whole photo takes in prediction.
std::array<float, 2> fitted_size(Size photo, const Augmentation& options) {
  const auto across = static_cast<float>(options.input.width), down = static_cast<float>(options.input.height);
  if (options.preparation.fit != Fit::letterbox) return {across, down};
  const float aspect = static_cast<float>(photo.width) / static_cast<float>(photo.height);
  return {std::min(across, down * aspect), std::min(down, across / aspect)};
}

// Along one axis, where a photo lies on the canvas: its fraction f is at pixel origin + f * length. Mirroring makes the
// length negative.
struct AxisPlacement {
  float origin = 0, length;

  float at(float fraction) const { return origin + fraction * length; }

  // Puts the fraction `subject` somewhere in the tile [begin, end), and then moves the part [low, high] of the photo so
  // that it fills the tile or, if it is smaller, lies within it. It may miss by a little, so that edges are seen too.
  void place(float subject, float low, float high, int begin, int end, Random& random) {
    const auto first = static_cast<float>(begin), side = static_cast<float>(end - begin);
    origin = first + side * random.uniform(0.15F, 0.85F) - subject * length;
    const float flush_with_begin = first - std::min(low * length, high * length),
                flush_with_end = first + side - std::max(low * length, high * length);
    const float slack = side * random.uniform(0, kMostSlack);
    origin = clamped(origin, std::min(flush_with_begin, flush_with_end) - slack,
                     std::max(flush_with_begin, flush_with_end) + slack);
  }

  // For a bitmap of `cells` that holds the part [low, high] of the photo.
  std::vector<Blend> blends(int cells, float low, float high, int begin, int end) const {
    const float step = static_cast<float>(cells) / (at(high) - at(low));
    return linear_blends(cells, -at(low) * step, step, begin, end);
  }
};

bool holds_centre(const Edges& area, const Box& box) {
  return box.x >= area.left && box.x <= area.right && box.y >= area.top && box.y <= area.bottom;
}

}  // namespace

WindowSampler::WindowSampler(const Split& split) : split_(split) {
  std::map<int, std::vector<Subject>> subjects;
  for (int example = 0; example < split.size(); ++example) {
    const std::vector<Label>& truths = split.examples[example].truths;
    for (int truth = 0; truth < std::ssize(truths); ++truth)
      subjects[truths[truth].class_id].push_back({.example = example, .truth = truth});
  }
  for (auto& [id, own] : subjects) by_class_.push_back(std::move(own));
}

// Some windows fall anywhere, since prediction meets plain background too.
WindowSampler::Subject WindowSampler::any_object_of(int example, Random& random) const {
  const auto truths = static_cast<int>(split_.examples[example].truths.size());
  return {.example = example, .truth = truths > 0 && random.uniform(0, 1) < kOnAnObject ? random.below(truths) : -1};
}

// Every class counts alike in a score, however rare it is.
WindowSampler::Subject WindowSampler::of_any_class(Random& random) const {
  const std::vector<Subject>& subjects = by_class_[random.below(static_cast<int>(by_class_.size()))];
  return subjects[random.below(static_cast<int>(subjects.size()))];
}

void WindowSampler::draw_tile(Subject subject, const Augmentation& options, Random& random, const View& canvas,
                              Tile tile, std::vector<OutlinedLabel>& truths) const {
  const Example& example = split_.examples[subject.example];
  Box centre{.x = random.uniform(0, 1), .y = random.uniform(0, 1)};
  if (subject.truth >= 0) centre = example.truths[subject.truth].box;
  Patch patch{.place = {.left = 0, .right = 1, .top = 0, .bottom = 1}};
  if (example.patches.empty()) {
    patch.pixels = split_.image(subject.example);
  } else if (const auto own = std::ranges::find_if(
                 example.patches, [&](const Patch& other) { return holds_centre(other.place, centre); });
             own != example.patches.end()) {
    patch = *own;
  } else {
    patch = example.patches[random.below(static_cast<int>(example.patches.size()))];
    centre = patch.place.box();
  }

  const auto [width, height] = fitted_size(example.patches.empty() ? patch.pixels->full_size() : example.size, options);
  // A whole photo is there for its largest objects, which a strong zoom would cut.
  const float zoom = std::pow(options.resize, random.uniform(-1, 1) * (options.whole_photos ? 0.5F : 1)),
              stretch = std::pow(1 + options.jitter, random.uniform(-1, 1));
  AxisPlacement x{.length =
                      width * zoom * stretch * (options.may_mirror(example.truths) && random.coin() ? -1.0F : 1.0F)},
      y{.length = height * zoom / stretch};
  const Edges& part = patch.place;
  x.place(centre.x, part.left, part.right, tile.left, tile.right, random);
  y.place(centre.y, part.top, part.bottom, tile.top, tile.bottom, random);
  const float fill = options.preparation.fill;
  resample(*patch.pixels, x.blends(patch.pixels->width, part.left, part.right, tile.left, tile.right),
           y.blends(patch.pixels->height, part.top, part.bottom, tile.top, tile.bottom), {fill, fill, fill, fill},
           canvas, {.y = tile.top, .x = tile.left});
  vary_colour(canvas, tile, options, random);

  const auto on_canvas = [&](const Box& box) {
    return Box{
        .x = x.at(box.x), .y = y.at(box.y), .width = box.width * std::abs(x.length), .height = box.height * y.length};
  };
  const Edges own_pixels{.left = static_cast<float>(tile.left),
                         .right = static_cast<float>(tile.right),
                         .top = static_cast<float>(tile.top),
                         .bottom = static_cast<float>(tile.bottom)};
  const Edges shown = common(own_pixels, edges(on_canvas(part.box())));
  const auto across = static_cast<float>(canvas.w), down = static_cast<float>(canvas.h);
  const auto in_sample = [&](Point point) { return Point{.x = x.at(point.x) / across, .y = y.at(point.y) / down}; };
  for (size_t i = 0; i < example.truths.size(); ++i) {
    const Box whole = on_canvas(example.truths[i].box), seen = common(edges(whole), shown).box();
    if (seen.width < 1 || seen.height < 1 ||
        area(seen) < options.min_visible * std::min(area(whole), area(shown.box())))
      continue;
    const Box box{.x = seen.x / across, .y = seen.y / down, .width = seen.width / across, .height = seen.height / down};
    truths.push_back({{.class_id = example.truths[i].class_id, .box = box}});
    if (!example.outlines.empty()) truths.back().outline = moved(example.outlines[i], in_sample);
  }
}

std::vector<OutlinedLabel> WindowSampler::draw(int first, const Augmentation& options, Random random,
                                               const View& canvas) const {
  const auto subject = [&](int example) {
    return by_class_.size() > 1 && random.uniform(0, 1) < kByClass ? of_any_class(random)
                                                                   : any_object_of(example, random);
  };
  std::vector<OutlinedLabel> truths;
  if (options.mosaic && !options.whole_photos && random.uniform(0, 1) < kMosaics) {
    for (const Tile tile : mosaic_tiles(canvas, random))
      draw_tile(subject(std::exchange(first, random.below(split_.size()))), options, random, canvas, tile, truths);
  } else {
    draw_tile(subject(first), options, random, canvas, {.left = 0, .right = canvas.w, .top = 0, .bottom = canvas.h},
              truths);
  }
  return truths;
}

std::vector<Patch> cut_patches(const Example& example, const Bitmap& photo, const Augmentation& options,
                               size_t most_bytes) {
  constexpr float kMargin = 1.25F;  // so that windows can move about in a patch
  if (options.window.width == 0 || photo.bytes.size() <= most_bytes) return {};
  const auto [width, height] = fitted_size(photo.full_size(), options);
  const auto cells = [&](int window, float fitted, int side) {
    return clamped(static_cast<int>(kMargin * static_cast<float>(window) / fitted * static_cast<float>(side)), 1, side);
  };
  const int across = cells(options.window.width, width, photo.width),
            down = cells(options.window.height, height, photo.height);
  const size_t bytes = photo.pixel_bytes() * across * down;
  if (4 * bytes > photo.bytes.size()) return {};

  Random random(example.content, 0, 0, Purpose::augment);
  std::vector<Box> centres;
  for (const Label& truth : example.truths)
    centres.insert(centres.begin() + random.below(static_cast<int>(centres.size()) + 1), truth.box);
  for (size_t more = 2 + centres.size() / 2; more > 0; --more)
    centres.push_back({.x = random.uniform(0, 1), .y = random.uniform(0, 1)});
  std::vector<Patch> patches;
  for (const Box& centre : centres) {
    if (!patches.empty() && (patches.size() + 1) * bytes > most_bytes) break;
    if (std::ranges::any_of(patches, [&](const Patch& patch) { return holds_centre(patch.place, centre); })) continue;
    const auto start = [](float fraction, int length, int side) {
      return clamped(static_cast<int>(fraction * static_cast<float>(side)) - length / 2, 0, side - length);
    };
    const auto share = [](int pixels, int side) { return static_cast<float>(pixels) / static_cast<float>(side); };
    const int left = start(centre.x, across, photo.width), top = start(centre.y, down, photo.height);
    patches.push_back({.place = {.left = share(left, photo.width),
                                 .right = share(left + across, photo.width),
                                 .top = share(top, photo.height),
                                 .bottom = share(top + down, photo.height)},
                       .pixels = std::make_shared<Bitmap>(
                           cropped(photo, {.left = left, .top = top, .width = across, .height = down}))});
  }
  return patches;
}

}  // namespace dusknet
