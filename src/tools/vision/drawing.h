// Pictures for people to look at.
#pragma once

#include "dusknet/counter.h"
#include "dusknet/results.h"
#include "engine/core/tensor.h"
#include "tools/vision/bitmap.h"

namespace dusknet {

using Rgb = std::array<std::uint8_t, 3>;
// Bright enough for black text.
Rgb class_colour(int class_id);

struct Mark {
  Box box;
  int colour;  // a class or a track
  std::string label;
  std::string brief = {};            // for where the label has no room
  const Outline* outline = nullptr;  // which is filled, and stands in place of the box
};

// An 8-bit RGB copy, enlarged if it is too small to read labels on.
Bitmap make_canvas(Bitmap image, bool may_enlarge = true);
// Earlier marks lie on top. A label that would cover another is moved, shortened or left out.
void draw_marks_on(Bitmap& canvas, const std::vector<Mark>& marks);
// Lines of text down the top left corner, each on its colour, and at least `height` pixels tall.
void draw_legend(Bitmap& canvas, const std::vector<std::pair<std::string, Rgb>>& lines, int height = 0);
// Tints every class but 0, and darkens what is ignored. The mask may have any size.
void draw_mask(Bitmap& canvas, const Mask& mask);

// A class's name; or its number, if no font has the name's letters.
std::string drawn_name(const std::vector<std::string>& names, int class_id);

constexpr float kLabelled = -1;  // as the score of an object that is a label, and so has none
// Results, as `predict --draw` shows them. A track of 0 is none, and a classifier's result has an empty box.
void draw_objects(Bitmap& canvas, std::span<const TrackedObject> objects, const std::vector<std::string>& names);
std::vector<TrackedObject> untracked(std::span<const OutlinedObject> objects);
// The counter's lines and zones, and its totals in a corner.
void draw_counts(Bitmap& canvas, const Counter& counter, const std::vector<std::string>& names);
// The counter's totals, as in "car left: 3".
std::vector<std::string> count_lines(const Counter& counter, const std::vector<std::string>& names);

// One sample of a network's input.
Bitmap to_bitmap(const View& input, int sample);

}  // namespace dusknet
