// A function of one value, however many nodes it takes, is known by its results at a few points: its curve.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "engine/core/portable.h"

namespace dusknet {

// The far ones find a clip at any value that a map could reach.
inline std::vector<float> curve_points() {
  std::vector<float> points{-40, 40, -1e9F, 1e9F};
  for (int power = -4; power < 9; ++power)
    points.insert(points.end(),
                  {-std::pow(10.0F, static_cast<float>(power)), std::pow(10.0F, static_cast<float>(power))});
  for (int power = 0; power < 40; ++power) {
    const float size = 9 * std::pow(1.2F, static_cast<float>(power));
    points.insert(points.end(), {-size, size});
  }
  for (int i = -32; i <= 32; ++i) points.push_back(0.26F * static_cast<float>(i) + 0.011F);
  return points;
}

template <class Function>
bool traces(const std::vector<float>& curve, const Function& function) {
  // Near 0, an error counts against the size of the function at large.
  const float floor = std::min(std::max(std::abs(curve[0]), std::abs(curve[1])), 1.0F);
  return std::ranges::equal(curve, curve_points(), [&](float y, float x) {
    return std::abs(y - function(x)) <= 1e-4F * (floor + std::abs(y));
  });
}

struct ClippedLine {
  float slope, shift, low, high;
};

inline std::optional<ClippedLine> clipped_line(const std::vector<float>& curve) {
  const std::vector<float> points = curve_points();
  const auto [low, high] = std::ranges::minmax(curve);
  std::vector<std::pair<float, float>> between;
  for (size_t i = 0; i < points.size(); ++i) {
    if (curve[i] > low && curve[i] < high) between.emplace_back(points[i], curve[i]);
  }
  if (between.size() < 2 || low < -1e6F || high > 1e6F) return std::nullopt;
  const auto [left, right] = std::ranges::minmax(between);
  const float slope = (right.second - left.second) / (right.first - left.first);
  const ClippedLine line{.slope = slope, .shift = left.second - slope * left.first, .low = low, .high = high};
  if (!traces(curve, [&](float x) { return clamped(slope * x + line.shift, line.low, line.high); }))
    return std::nullopt;
  return line;
}

}  // namespace dusknet
