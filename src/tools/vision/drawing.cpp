#include "tools/vision/drawing.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/core/box.h"
#include "engine/core/error.h"
#include "tools/vision/lettering.h"
#include "tools/vision/mask.h"
#include "tools/vision/outline.h"

namespace dusknet {
namespace {

constexpr int kLeastSide = 224;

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

// Lines and letters grow with the picture.
float line_width(const Bitmap& canvas) {
  return std::round(std::max(2.0F, static_cast<float>(std::max(canvas.width, canvas.height)) / 500));
}
int label_height(const Bitmap& canvas) { return std::max(14, std::max(canvas.width, canvas.height) / 60); }
float label_width(const Bitmap& text) { return static_cast<float>(text.width) + static_cast<float>(text.height) / 3; }

// A tint, with a solid rim on its inner side, so that the edge is drawn where it is.
void draw_outline(Bitmap& canvas, const Outline& outline, Rgb colour) {
  const PixelRuns runs = outline.runs(canvas.width, canvas.height);
  const PixelBox box = bounds(runs);
  const ptrdiff_t rim = std::lround(line_width(canvas) * 0.7F), width = box.width + 2 * rim;
  std::vector<std::uint8_t> inside(width * (box.height + 2 * rim));
  const auto start = [&](const PixelRun& run) {
    return &inside[(run.row - box.top + rim) * width + run.left - box.left + rim];
  };
  for (const PixelRun& run : runs) std::fill_n(start(run), run.right - run.left, 1);
  for (const PixelRun& run : runs) {
    std::uint8_t* pixel = &canvas.bytes[run.row * canvas.row_bytes() + size_t{3} * run.left];
    for (const std::uint8_t *at = start(run), *end = at + (run.right - run.left); at != end; ++at, pixel += 3) {
      const int eighths = (at[-rim] & at[rim] & at[-rim * width] & at[rim * width]) != 0 ? 3 : 8;
      for (int c = 0; c < 3; ++c) pixel[c] = ((8 - eighths) * pixel[c] + eighths * colour[c]) / 8;
    }
  }
}

// Black on `colour`.
void draw_label(Bitmap& canvas, const Bitmap& text, const Edges& area, Rgb colour) {
  fill(canvas, area, colour);
  const int left = static_cast<int>(area.left) + text.height / 6, top = static_cast<int>(area.top);
  for (int y = 0; y < std::min(text.height, canvas.height - top); ++y) {
    for (int x = 0; x < std::min(text.width, canvas.width - left); ++x) {
      std::uint8_t* pixel = &canvas.bytes[(top + y) * canvas.row_bytes() + size_t{3} * (left + x)];
      for (int c = 0; c < 3; ++c) pixel[c] = pixel[c] * (255 - text.bytes[y * text.row_bytes() + x]) / 255;
    }
  }
}

// Above the box, inside its top or bottom, or below it: the first place that no earlier label has taken.
void place_label(Bitmap& canvas, const Mark& mark, const Edges& box, std::vector<Edges>& taken) {
  for (const std::string& words : {mark.label, mark.brief}) {
    if (words.empty()) continue;
    const Bitmap text = lettering(words, label_height(canvas));
    const float width = label_width(text), height = static_cast<float>(text.height);
    const float left = std::max(0.0F, std::min(box.left, static_cast<float>(canvas.width) - width));
    for (const float top : {box.top - height, box.top, box.bottom - height, box.bottom}) {
      const Edges area{left, left + width, top, top + height};
      const auto covers = [&](const Edges& other) { return intersection(area.box(), other.box()) > 0; };
      if (top < 0 || area.bottom > static_cast<float>(canvas.height) || std::ranges::any_of(taken, covers)) continue;
      taken.push_back(area);
      return draw_label(canvas, text, area, class_colour(mark.colour));
    }
  }
}

}  // namespace

// Steps of the golden ratio keep neighbouring classes' hues apart.
Rgb class_colour(int class_id) {
  const double hue = 6 * std::fmod(0.33 + 0.618034 * class_id, 1.0);
  const auto part = [&](double peak) {
    const double distance = std::fabs(std::remainder(hue - peak, 6));
    return static_cast<std::uint8_t>(90 + 165 * std::clamp(2 - distance, 0.0, 1.0));
  };
  return {part(0), part(2), part(4)};
}

Bitmap make_canvas(Bitmap image, bool may_enlarge) {
  const int zoom = may_enlarge ? divide_up(kLeastSide, std::max(image.width, image.height)) : 1;
  Bitmap colour = with_8_bits(with_channels(std::move(image), 3));
  colour.reduced_from = {};
  if (zoom == 1) return colour;
  Bitmap canvas{colour.width * zoom, colour.height * zoom, 3, false, {}};
  for (int y = 0; y < canvas.height; ++y) {
    for (int x = 0; x < canvas.width; ++x)
      std::copy_n(&colour.bytes[y / zoom * colour.row_bytes() + x / zoom * colour.pixel_bytes()], 3,
                  std::back_inserter(canvas.bytes));
  }
  return canvas;
}

void draw_marks_on(Bitmap& canvas, const std::vector<Mark>& marks) {
  const float width = static_cast<float>(canvas.width), height = static_cast<float>(canvas.height),
              line = line_width(canvas);
  const auto in_pixels = [&](const Box& box) {
    const Edges sides = edges(clipped(box));
    return Edges{std::round(sides.left * width), std::round(sides.right * width), std::round(sides.top * height),
                 std::round(sides.bottom * height)};
  };
  for (auto mark = marks.rbegin(); mark != marks.rend(); ++mark) {
    if (mark->outline != nullptr) {
      draw_outline(canvas, *mark->outline, class_colour(mark->colour));
      continue;
    }
    const auto [left, right, top, bottom] = in_pixels(mark->box);
    for (const Edges& side : {Edges{left, right, top, top + line}, Edges{left, right, bottom - line, bottom},
                              Edges{left, left + line, top, bottom}, Edges{right - line, right, top, bottom}}) {
      fill(canvas, side, class_colour(mark->colour));
    }
  }
  // In a crowd, whole labels would hide what they are about.
  constexpr size_t kCrowd = 25, kMostLabels = 300;
  std::vector<Edges> taken;
  for (size_t i = 0; i < std::min(marks.size(), kMostLabels); ++i) {
    Mark mark = marks[i];
    if (marks.size() > kCrowd && !mark.brief.empty()) mark.label.clear();
    place_label(canvas, mark, in_pixels(mark.box), taken);
  }
}

void draw_legend(Bitmap& canvas, const std::vector<std::pair<std::string, Rgb>>& lines, int height) {
  for (float top = 0; const auto& [words, colour] : lines) {
    if (top >= static_cast<float>(canvas.height)) return;
    const Bitmap text = lettering(words, std::max(height, label_height(canvas)));
    draw_label(canvas, text, {0, label_width(text), top, top + static_cast<float>(text.height)}, colour);
    top += static_cast<float>(text.height);
  }
}

void draw_mask(Bitmap& canvas, const Mask& mask) {
  const Mask fitted = resized(mask, {.width = canvas.width, .height = canvas.height});
  std::array<Rgb, 256> colours{};
  for (int id = 1; id < kIgnoredPixel; ++id) colours[id] = class_colour(id);
  std::uint8_t* pixel = canvas.bytes.data();
  for (const std::uint8_t id : fitted.classes) {
    for (int c = 0; c < 3 && id > 0; ++c) pixel[c] = (pixel[c] + colours[id][c]) / 2;
    pixel += 3;
  }
}

std::string drawn_name(const std::vector<std::string>& names, int class_id) {
  return can_letter(names[class_id]) ? names[class_id] : formatted("class {}", class_id);
}

void draw_objects(Bitmap& canvas, std::span<const TrackedObject> objects, const std::vector<std::string>& names) {
  std::vector<Mark> marks;
  for (const TrackedObject& object : objects) {
    const int id = object.class_id;
    const std::string name = drawn_name(names, id);
    Mark mark{
        .box = object.box, .colour = id, .label = formatted("{} {:.0f}%", name, 100 * object.score), .brief = name};
    if (object.score == kLabelled) mark.label = name;
    if (object.track > 0)
      mark = {.box = object.box,
              .colour = object.track,
              .label = formatted("{} #{}", name, object.track),
              .brief = std::to_string(object.track)};
    if (!object.outline.polygons.empty()) mark.outline = &object.outline;
    const bool whole_picture = object.box.x == 0 && object.box.width == 0;
    if (whole_picture) mark.box = {.x = 0.5F, .y = 0.5F, .width = 1, .height = 1};
    marks.push_back(mark);
    if (whole_picture) break;  // only a classifier's best class is shown
  }
  draw_marks_on(canvas, marks);
}

std::vector<TrackedObject> untracked(std::span<const OutlinedObject> objects) {
  std::vector<TrackedObject> all;
  for (const OutlinedObject& object : objects) all.push_back({object, 0, object.outline});
  return all;
}

std::vector<std::string> count_lines(const Counter& counter, const std::vector<std::string>& names) {
  std::vector<std::string> lines;
  for (const auto& [line, class_id, direction, count] : counter.crossings()) {
    const std::string which = counter.options().lines.size() > 1 ? formatted("line {}, ", line + 1) : "";
    lines.push_back(formatted("{}{} {}: {}", which, names.at(class_id), direction, count));
  }
  for (const Visits& visits : counter.visits()) {
    lines.push_back(formatted("zone {}, {}: {} inside, {} entered, {:.1f} s each", visits.zone + 1,
                              names.at(visits.class_id), visits.inside, visits.entries,
                              visits.seconds / visits.entries));
  }
  return lines;
}

void draw_counts(Bitmap& canvas, const Counter& counter, const std::vector<std::string>& names) {
  constexpr Rgb kYellow{255, 225, 0};
  const float half = line_width(canvas) / 2 + 0.5F;
  const int steps = std::max(canvas.width, canvas.height);
  std::vector<Segment> segments = counter.options().lines;
  for (const std::vector<Point>& zone : counter.options().zones) {
    for (size_t i = 0; i < zone.size(); ++i) segments.push_back({.from = zone[i], .to = zone[(i + 1) % zone.size()]});
  }
  for (const auto& [from, to] : segments) {
    for (int step = 0; step <= steps; ++step) {
      const float along = static_cast<float>(step) / static_cast<float>(steps);
      const float x = std::lerp(from.x, to.x, along) * static_cast<float>(canvas.width),
                  y = std::lerp(from.y, to.y, along) * static_cast<float>(canvas.height);
      fill(canvas, {x - half, x + half, y - half, y + half}, kYellow);
    }
  }
  std::vector<std::pair<std::string, Rgb>> totals;
  for (const std::string& count : count_lines(counter, names)) totals.emplace_back(count, kYellow);
  draw_legend(canvas, totals, label_height(canvas) * 4 / 3);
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
