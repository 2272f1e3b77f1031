// Counts tracked objects, as `dusknet predict --count` and `--zone` do.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dusknet/tracker.h"

namespace dusknet {

struct Segment {
  Point from, to;
};

struct CounterOptions {
  std::vector<Segment> lines = {};
  std::vector<std::vector<Point>> zones = {};  ///< Polygons.
  /// A track that has been missing for longer, and from 30 updates, is gone. Give it the tracker's.
  double patience_seconds = TrackerOptions().patience_seconds;
};

/// How many objects of a class have crossed a line one way.
struct Crossings {
  int line = 0;  ///< Its place in CounterOptions::lines.
  int class_id = 0;
  std::string direction;  ///< "left" or "right" across an upright line, and otherwise "up" or "down".
  int count = 0;

  bool operator==(const Crossings&) const = default;
};

/// How the objects of a class have used a zone.
struct Visits {
  int zone = 0;  ///< Its place in CounterOptions::zones.
  int class_id = 0;
  int inside = 0;      ///< In the latest frame.
  int entries = 0;     ///< So far.
  double seconds = 0;  ///< Spent inside, by all of them together.

  bool operator==(const Visits&) const = default;
};

struct CountEvent {
  double time = 0;
  std::string kind;  ///< A crossing's direction, or "entry" or "exit".
  int place = 0;     ///< The number of the line or the zone.
  int track = 0, class_id = 0;
  double seconds = 0;  ///< For an exit: since the entry.
};

/// A crossing counts at once, and the track cannot count again until its box is clear of the line. If it turns back
/// before that, its count is taken back. A track enters a zone with its centre, and leaves once that is a quarter of
/// its size outside; both events come then, when its class is settled. For one thread at a time.
class DUSKNET_API Counter {
 public:
  explicit Counter(CounterOptions options);
  Counter(Counter&& other) noexcept;
  Counter& operator=(Counter&& other) noexcept;
  ~Counter();

  /// One frame's objects, and its time in seconds. Returns the events that can no longer be taken back.
  std::vector<CountEvent> update(std::span<const TrackedObject> objects, double time);
  /// At the end: returns the rest, with an exit for each track that is still in a zone.
  std::vector<CountEvent> finish();

  const CounterOptions& options() const noexcept;
  std::vector<Crossings> crossings() const;
  std::vector<Visits> visits() const;
  /// Whether so many tracks lasted for one frame only that the counts are too low. Look at more of the frames.
  bool tracks_too_short() const noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dusknet
