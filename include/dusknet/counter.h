// Counts tracked objects, as `dusknet predict --count` does.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dusknet/tracker.h"

namespace dusknet {

/// In fractions of the picture.
struct Point {
  float x = 0, y = 0;
};

struct Segment {
  Point from, to;
};

struct CounterOptions {
  std::vector<Segment> lines = {};
};

/// How many objects of a class have crossed a line one way.
struct Crossings {
  int line = 0;  ///< Its place in CounterOptions::lines.
  int class_id = 0;
  std::string direction;  ///< "left" or "right" across an upright line, and otherwise "up" or "down".
  int count = 0;

  bool operator==(const Crossings&) const = default;
};

/// A crossing counts at once, and the track cannot count again until its box is clear of the line. If that is on the
/// side that it came from, it only trembled there, and its count is taken back. For one thread at a time.
class DUSKNET_API Counter {
 public:
  explicit Counter(CounterOptions options);
  Counter(Counter&& other) noexcept;
  Counter& operator=(Counter&& other) noexcept;
  ~Counter();

  /// One frame's objects.
  void update(std::span<const TrackedObject> objects);
  const CounterOptions& options() const noexcept;
  std::vector<Crossings> crossings() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dusknet
