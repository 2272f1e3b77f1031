#include "vision/drawing.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/box.h"
#include "vision/stb.h"

namespace dusknet {
namespace {

using Rgb = std::array<std::uint8_t, 3>;

constexpr int kLeastSide = 224;

// Bright enough for black text. Steps of the golden ratio keep neighbouring classes' hues apart.
Rgb class_colour(int class_id) {
  const double hue = 6 * std::fmod(0.33 + 0.618034 * class_id, 1.0);
  const auto part = [&](double peak) {
    const double distance = std::fabs(std::remainder(hue - peak, 6));
    return static_cast<std::uint8_t>(90 + 165 * std::clamp(2 - distance, 0.0, 1.0));
  };
  return {part(0), part(2), part(4)};
}

void fill(Bitmap& canvas, const Edges& area, Rgb colour) {
  const auto cell = [](float position, int side) {
    return static_cast<size_t>(std::lround(clamped(position, 0.0F, static_cast<float>(side))));
  };
  for (size_t y = cell(area.top, canvas.height); y < cell(area.bottom, canvas.height); ++y) {
    for (size_t x = cell(area.left, canvas.width); x < cell(area.right, canvas.width); ++x) {
      std::ranges::copy(colour, &canvas.bytes[y * canvas.row_bytes() + 3 * x]);
    }
  }
}

Bitmap make_canvas(const Bitmap& image) {
  const int zoom = divide_up(kLeastSide, std::max(image.width, image.height));
  const Bitmap colour = with_channels(image, 3);
  Bitmap canvas{image.width * zoom, image.height * zoom, 3, false, {}};
  canvas.bytes.reserve(canvas.row_bytes() * canvas.height);
  for (int y = 0; y < canvas.height; ++y) {
    for (int x = 0; x < canvas.width; ++x) {
      const std::uint8_t* pixel = &colour.bytes[y / zoom * colour.row_bytes() + x / zoom * colour.pixel_bytes()];
      for (int c = 0; c < 3; ++c) canvas.bytes.push_back(pixel[colour.wide ? 2 * c + 1 : c]);
    }
  }
  return canvas;
}

void draw_label(Bitmap& canvas, const Mark& mark, const Edges& box, float unit) {
  const std::vector<Edges> strokes = stb::text_strokes(mark.label);
  if (strokes.empty()) return;
  const float width = (std::ranges::max(strokes, {}, &Edges::right).right + 4) * unit, height = 12 * unit;
  const float left = std::max(0.0F, std::min(box.left, static_cast<float>(canvas.width) - width));
  const float top = box.top >= height ? box.top - height : box.top;
  fill(canvas, {left, left + width, top, top + height}, class_colour(mark.class_id));
  for (const Edges& stroke : strokes) {
    fill(canvas,
         {left + (stroke.left + 2) * unit, left + (stroke.right + 2) * unit, top + (stroke.top + 2) * unit,
          top + (stroke.bottom + 2) * unit},
         {});
  }
}

}  // namespace

Bitmap draw_marks(const Bitmap& image, const std::vector<Mark>& marks) {
  Bitmap canvas = make_canvas(image);
  const float width = static_cast<float>(canvas.width), height = static_cast<float>(canvas.height);
  const float unit = std::max(1.0F, std::round(std::max(width, height) / 600)), line = unit + 1;
  const auto in_pixels = [&](const Box& box) {
    const Edges sides = edges(clipped(box));
    return Edges{std::round(sides.left * width), std::round(sides.right * width), std::round(sides.top * height),
                 std::round(sides.bottom * height)};
  };
  for (auto mark = marks.rbegin(); mark != marks.rend(); ++mark) {
    const auto [left, right, top, bottom] = in_pixels(mark->box);
    for (const Edges& side : {Edges{left, right, top, top + line}, Edges{left, right, bottom - line, bottom},
                              Edges{left, left + line, top, bottom}, Edges{right - line, right, top, bottom}}) {
      fill(canvas, side, class_colour(mark->class_id));
    }
  }
  for (auto mark = marks.rbegin(); mark != marks.rend(); ++mark) draw_label(canvas, *mark, in_pixels(mark->box), unit);
  return canvas;
}

Bitmap to_bitmap(const View& input, int sample) {
  Bitmap bitmap{input.w, input.h, input.c, false, std::vector<std::uint8_t>(input.per_sample())};
  for (size_t i = 0; i < bitmap.bytes.size(); ++i) {
    bitmap.bytes[i] =
        static_cast<std::uint8_t>(std::lround(255 * clamped(input[sample * bitmap.bytes.size() + i], 0.0F, 1.0F)));
  }
  return bitmap;
}

}  // namespace dusknet
