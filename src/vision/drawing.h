// Pictures for people to look at.
#pragma once

#include "core/tensor.h"
#include "dusknet/counter.h"
#include "dusknet/results.h"
#include "vision/bitmap.h"

namespace dusknet {

struct Mark {
  Box box;
  int colour;  // a class or a track
  std::string label;
  std::string brief = {};  // for where the label has no room
};

// An 8-bit RGB copy, enlarged if it is too small to read labels on.
Bitmap make_canvas(const Bitmap& image);
// Earlier marks lie on top. A label that would cover another is moved, shortened or left out.
void draw_marks_on(Bitmap& canvas, const std::vector<Mark>& marks);
// Both of those.
Bitmap draw_marks(const Bitmap& image, const std::vector<Mark>& marks);
// Results, as `predict --draw` shows them. A track of 0 is none, and a classifier's result has an empty box.
void draw_objects(Bitmap& canvas, std::span<const TrackedObject> objects, const std::vector<std::string>& names);
// The counter's lines and zones, and its totals in a corner.
void draw_counts(Bitmap& canvas, const Counter& counter, const std::vector<std::string>& names);
// Those totals, as in "car left: 3".
std::vector<std::string> count_lines(const Counter& counter, const std::vector<std::string>& names);

// One sample of a network's input.
Bitmap to_bitmap(const View& input, int sample);

}  // namespace dusknet
