// The geometry of outlines: from a map of values to polygons, and from polygons to pixels.
#pragma once

#include <functional>
#include <span>

#include "engine/core/box.h"
#include "engine/core/tensor.h"

namespace dusknet {

using Polygon = std::vector<Point>;
using PixelRuns = std::vector<PixelRun>;  // in reading order, and apart

// Values at the crossings of some columns and rows, which need not be evenly spaced.
struct SampleGrid {
  std::vector<float> columns, rows;  // their places, rising
  std::vector<float> values;         // row after row
};

// The polygons around the positive values, in the grid's own units, and within its first and last places. They stray
// from the true line by `tolerance` at most.
Outline traced(const SampleGrid& grid, float tolerance);
// In fractions of the image. With the usual tolerance, which is in pixels, it has just those pixels.
Outline outline_of(const PixelRuns& runs, Size image, float tolerance = 0.01F);
Outline outline_of(const Box& box);

Outline moved(Outline outline, const std::function<Point(Point)>& move);
inline Outline transposed(const Outline& outline) {
  return moved(outline, [](Point point) { return Point{.x = point.y, .y = point.x}; });
}
// For a format that has one polygon for each object. The parts are joined by lines of no width.
Polygon as_one_polygon(const Outline& outline);
// Whether it says no more than its box does.
bool is_just_a_box(const Outline& outline);

// The pixels as COCO's tools fill a label's polygons, as runs down each column. They differ from Outline::runs() in a
// pixel here and there, which is enough to move the score of small objects.
PixelRuns columns_as_coco(const Outline& outline, Size image);

std::int64_t pixel_count(const PixelRuns& runs);
std::int64_t shared_pixels(const PixelRuns& a, const PixelRuns& b);
double iou(const PixelRuns& a, const PixelRuns& b);
PixelBox bounds(const PixelRuns& runs);

}  // namespace dusknet
