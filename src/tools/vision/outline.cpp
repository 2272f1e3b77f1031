#include "tools/vision/outline.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace dusknet {
namespace {

float squared_distance(Point a, Point b) { return squared(a.x - b.x) + squared(a.y - b.y); }

float squared_distance(Point point, Point from, Point to) {
  const float length = squared_distance(from, to),
              along = (point.x - from.x) * (to.x - from.x) + (point.y - from.y) * (to.y - from.y),
              share = length > 0 ? clamped(along / length, 0.0F, 1.0F) : 0;
  return squared_distance(point, {.x = from.x + share * (to.x - from.x), .y = from.y + share * (to.y - from.y)});
}

// Douglas and Peucker's way: a stretch is cut at its farthest point, until none is too far.
Polygon simplified(const Polygon& ring, float tolerance) {
  Polygon kept;
  for (std::vector<std::pair<size_t, size_t>> stretches{{0, ring.size()}}; !stretches.empty();) {
    const auto [first, last] = stretches.back();
    stretches.pop_back();
    size_t farthest = first;
    float most = squared(tolerance);
    for (size_t i = first + 1; i < last; ++i) {
      if (const float away = squared_distance(ring[i], ring[first], ring[last % ring.size()]); away > most) {
        most = away;
        farthest = i;
      }
    }
    if (farthest == first) {
      kept.push_back(ring[first]);
    } else {
      stretches.insert(stretches.end(), {{farthest, last}, {first, farthest}});
    }
  }
  return kept.size() < 3 ? ring : kept;
}

// The first ring, with a trip out to each other one and back, from about the nearest point.
Polygon spliced(std::span<const Polygon> rings) {
  constexpr size_t kMostTried = 32;  // points of each ring
  const Polygon& outer = rings[0];
  std::map<size_t, Polygon> trips;
  for (const Polygon& ring : rings.subspan(1)) {
    size_t from = 0, to = 0;
    for (size_t i = 0; i < outer.size(); i += divide_up(outer.size(), kMostTried)) {
      for (size_t j = 0; j < ring.size(); j += divide_up(ring.size(), kMostTried)) {
        if (squared_distance(outer[i], ring[j]) < squared_distance(outer[from], ring[to]))
          std::tie(from, to) = std::pair(i, j);
      }
    }
    Polygon& trip = trips[from];
    for (size_t j = 0; j <= ring.size(); ++j) trip.push_back(ring[(to + j) % ring.size()]);
    trip.push_back(outer[from]);
  }
  Polygon whole;
  for (size_t i = 0; i < outer.size(); ++i) {
    whole.push_back(outer[i]);
    if (trips.contains(i)) whole.insert(whole.end(), trips[i].begin(), trips[i].end());
  }
  return whole;
}

// Marching squares. It walks from one crossing to the next, where a crossing leads from a sample inside to its
// neighbour outside. Samples that touch only at a corner are in different parts.
class Tracer {
 public:
  explicit Tracer(const SampleGrid& grid)
      : grid_(grid), width_(static_cast<int>(grid.columns.size())), height_(static_cast<int>(grid.rows.size())) {}

  // For each part, the ring around it and then its holes.
  std::vector<std::vector<Polygon>> rings() {
    std::vector<std::vector<Polygon>> found;
    parts_.assign(grid_.values.size(), -1);
    for (int y = 0; y < height_; ++y) {
      for (int x = 0; x < width_; ++x) {
        if (!is_inside(x, y) || part(x, y) >= 0) continue;
        if (is_inside(x, y - 1)) {
          part(x, y) = part(x, y - 1);
        } else {
          follow_ring(x, y, found);
        }
      }
    }
    return found;
  }

 private:
  bool is_within(int x, int y) const { return x >= 0 && x < width_ && y >= 0 && y < height_; }
  float value(int x, int y) const { return grid_.values[static_cast<size_t>(y) * width_ + x]; }
  bool is_inside(int x, int y) const { return is_within(x, y) && value(x, y) > 0; }
  int& part(int x, int y) { return parts_[static_cast<size_t>(y) * width_ + x]; }

  Point crossing(int x, int y, int dx, int dy) const {
    const Point own{.x = grid_.columns[x], .y = grid_.rows[y]};
    if (!is_within(x + dx, y + dy)) return own;
    const float share = value(x, y) / (value(x, y) - value(x + dx, y + dy));
    return {.x = own.x + share * (grid_.columns[x + dx] - own.x), .y = own.y + share * (grid_.rows[y + dy] - own.y)};
  }

  // From the crossing above a sample. A hole's ring passes samples that lie above the hole, whose part is known.
  void follow_ring(int first_x, int first_y, std::vector<std::vector<Polygon>>& found) {
    Polygon ring;
    std::vector<int*> tops;
    int known = -1, x = first_x, y = first_y, dx = 0, dy = -1;
    do {
      ring.push_back(crossing(x, y, dx, dy));
      known = std::max(known, part(x, y));
      if (dy == -1) tops.push_back(&part(x, y));
      const int ahead_x = -dy, ahead_y = dx;
      if (!is_inside(x + ahead_x, y + ahead_y)) {
        std::tie(dx, dy) = std::pair(ahead_x, ahead_y);
      } else if (!is_inside(x + ahead_x + dx, y + ahead_y + dy)) {
        std::tie(x, y) = std::pair(x + ahead_x, y + ahead_y);
      } else {
        std::tie(x, y, dx, dy) = std::tuple(x + ahead_x + dx, y + ahead_y + dy, -ahead_x, -ahead_y);
      }
    } while (x != first_x || y != first_y || dy != -1);
    if (known < 0) {
      known = static_cast<int>(found.size());
      found.emplace_back();
    }
    for (int* top : tops) *top = known;
    found[known].push_back(std::move(ring));
  }

  const SampleGrid& grid_;
  int width_, height_;
  std::vector<int> parts_;  // of each sample that has been passed
};

// The first pixel whose centre is at or after that fraction of a side.
int pixel_at(double place, int side) {
  return place > 0 ? static_cast<int>(std::ceil(std::min(place, 1.0) * side - 0.5)) : 0;
}

// Where a polygon's edges cross the rows of pixels: the row, and the first pixel after the crossing.
using Crossings = std::vector<std::pair<int, int>>;

void add_crossings(Point from, Point to, Size image, Crossings& crossings) {
  // Downwards, so that an edge that is walked both ways cancels exactly.
  if (pixel_at(from.y, image.height) > pixel_at(to.y, image.height)) std::swap(from, to);
  const double slope = (1.0 * to.x - from.x) / (1.0 * to.y - from.y);
  for (int row = pixel_at(from.y, image.height), end = pixel_at(to.y, image.height); row < end; ++row)
    crossings.emplace_back(row, pixel_at(from.x + slope * ((row + 0.5) / image.height - from.y), image.width));
}

// The same for columns. COCO rounds the corners to fifths of a pixel, and walks each edge in those. Where a step passes
// a column's centre, the upper of its two ends counts.
void add_coco_crossings(Point from, Point to, Size image, Crossings& crossings) {
  constexpr int kParts = 5, kBeforeCentre = 2;
  constexpr double kHalf = 0.505;  // a little more, since a float may fall just short of a half
  const auto parts = [](float share, int side) {
    return static_cast<int>(kParts * clamped(1.0 * share, -1.0, 2.0) * side + kHalf);
  };
  std::array start{parts(from.x, image.width), parts(from.y, image.height)},
      end{parts(to.x, image.width), parts(to.y, image.height)};
  const size_t along = std::abs(end[0] - start[0]) >= std::abs(end[1] - start[1]) ? 0 : 1, across = 1 - along;
  if (start[along] > end[along]) std::swap(start, end);
  const int steps = end[along] - start[along];
  const double slope = 1.0 * (end[across] - start[across]) / std::max(steps, 1);
  std::array<int, 2> before{}, here{};
  for (int step = 0; step <= steps; ++step, before = here) {
    here[along] = start[along] + step;
    here[across] = static_cast<int>(std::lround(start[across] + slope * step));
    const int left = std::min(before[0], here[0]), upper = std::min(before[1], here[1]);
    if (step > 0 && before[0] != here[0] && left % kParts == kBeforeCentre && left / kParts < image.width)
      crossings.emplace_back(left / kParts, clamped((upper + kBeforeCentre) / kParts, 0, image.height));
  }
}

// Inside a polygon is where a line from far away has crossed an odd number of its edges.
PixelRuns filled(const Outline& outline, Size image, void (*add)(Point, Point, Size, Crossings&)) {
  PixelRuns all, apart;
  for (const Polygon& polygon : outline.polygons) {
    Crossings crossings;
    for (size_t i = 0; i < polygon.size(); ++i) add(polygon[i], polygon[(i + 1) % polygon.size()], image, crossings);
    std::ranges::sort(crossings);
    for (size_t i = 0; i + 1 < crossings.size(); i += 2)
      all.push_back({.row = crossings[i].first, .left = crossings[i].second, .right = crossings[i + 1].second});
  }
  if (outline.polygons.size() > 1)
    std::ranges::sort(all, {}, [](const PixelRun& run) { return std::pair(run.row, run.left); });
  for (const PixelRun& run : all) {
    if (!apart.empty() && apart.back().row == run.row && apart.back().right >= run.left) {
      apart.back().right = std::max(apart.back().right, run.right);
    } else if (run.left < run.right) {
      apart.push_back(run);
    }
  }
  return apart;
}

}  // namespace

PixelRuns Outline::runs(int image_width, int image_height) const {
  return filled(*this, {.width = std::max(image_width, 0), .height = std::max(image_height, 0)}, add_crossings);
}

PixelRuns columns_as_coco(const Outline& outline, Size image) { return filled(outline, image, add_coco_crossings); }

std::int64_t Outline::area(int image_width, int image_height) const {
  return pixel_count(runs(image_width, image_height));
}

Outline traced(const SampleGrid& grid, float tolerance) {
  Outline outline;
  for (std::vector<Polygon>& rings : Tracer(grid).rings()) {
    for (Polygon& ring : rings) ring = simplified(ring, tolerance);
    outline.polygons.push_back(spliced(rings));
  }
  return outline;
}

// The samples are the pixels' centres, with one more on each side. A very large object has only every few.
Outline outline_of(const PixelRuns& runs, Size image, float tolerance) {
  constexpr int kMostSamples = 2048;  // along a side
  if (runs.empty()) return {};
  const PixelBox box = bounds(runs);
  const int step = divide_up(std::max(box.width, box.height), kMostSamples);
  const auto places = [&](int first, int length) {
    std::vector<float> centres;
    for (int i = -1; i <= divide_up(length, step); ++i) centres.push_back(static_cast<float>(first + (i + 0.5) * step));
    return centres;
  };
  SampleGrid grid{.columns = places(box.left, box.width), .rows = places(box.top, box.height)};
  grid.values.resize(grid.columns.size() * grid.rows.size(), -1);
  for (const PixelRun& run : runs) {
    float* row = &grid.values[(1 + (run.row - box.top) / step) * grid.columns.size() + 1];
    if ((run.row - box.top) % step == 0)
      std::fill(row + divide_up(run.left - box.left, step), row + divide_up(run.right - box.left, step), 1.0F);
  }
  return moved(traced(grid, tolerance * static_cast<float>(step)), [&](Point point) {
    return Point{.x = point.x / static_cast<float>(image.width), .y = point.y / static_cast<float>(image.height)};
  });
}

Outline outline_of(const Box& box) {
  const auto [left, right, top, bottom] = edges(box);
  return {.polygons = {{{left, top}, {right, top}, {right, bottom}, {left, bottom}}}};
}

Outline moved(Outline outline, const std::function<Point(Point)>& move) {
  for (Polygon& polygon : outline.polygons) std::ranges::transform(polygon, polygon.begin(), move);
  return outline;
}

std::vector<Polygon> Outline::in_pixels(int image_width, int image_height) const {
  const auto enlarged = [&](Point point) {
    return Point{.x = point.x * static_cast<float>(image_width), .y = point.y * static_cast<float>(image_height)};
  };
  return moved(*this, enlarged).polygons;
}

Polygon as_one_polygon(const Outline& outline) {
  return outline.polygons.empty() ? Polygon() : spliced(outline.polygons);
}

bool is_just_a_box(const Outline& outline) {
  constexpr size_t kCorners = 5;  // the first may come again
  if (outline.polygons.size() != 1) return outline.polygons.empty();
  const Polygon& polygon = outline.polygons[0];
  for (size_t i = 0; i < polygon.size(); ++i) {
    const Point from = polygon[i], to = polygon[(i + 1) % polygon.size()];
    if (from.x != to.x && from.y != to.y) return false;
  }
  return polygon.size() <= kCorners;
}

std::int64_t pixel_count(const PixelRuns& runs) {
  std::int64_t count = 0;
  for (const PixelRun& run : runs) count += run.right - run.left;
  return count;
}

std::int64_t shared_pixels(const PixelRuns& a, const PixelRuns& b) {
  std::int64_t count = 0;
  for (auto one = a.begin(), other = b.begin(); one != a.end() && other != b.end();) {
    if (one->row == other->row)
      count += std::max(std::min(one->right, other->right) - std::max(one->left, other->left), 0);
    ++(std::pair(one->row, one->right) < std::pair(other->row, other->right) ? one : other);
  }
  return count;
}

double iou(const PixelRuns& a, const PixelRuns& b) {
  const std::int64_t both = shared_pixels(a, b);
  return both > 0 ? static_cast<double>(both) / static_cast<double>(pixel_count(a) + pixel_count(b) - both) : 0;
}

PixelBox bounds(const PixelRuns& runs) {
  if (runs.empty()) return {};
  const int left = std::ranges::min(runs, {}, &PixelRun::left).left;
  return {.left = left,
          .top = runs.front().row,
          .width = std::ranges::max(runs, {}, &PixelRun::right).right - left,
          .height = runs.back().row + 1 - runs.front().row};
}

}  // namespace dusknet
