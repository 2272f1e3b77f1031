#include "fronts/cli/commands/counting.h"

#include <algorithm>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "fronts/cli/console.h"
#include "fronts/cli/outputs.h"
#include "tools/formats/csv.h"
#include "tools/vision/drawing.h"

namespace dusknet {
namespace {

constexpr std::string_view kEventsHeader = "filename,time,event,place,track_id,class_id,name,seconds_inside\n";

// None if a number is left over.
std::vector<Point> parse_points(const std::string& text, const char* flag) {
  const std::vector<std::string_view> words = split(text, ",");
  const auto fraction = [&](size_t i) {
    const double number = parse_number(trimmed(words[i])).value_or(-1);
    if (number < 0 || number > 1)
      throw CLI::ValidationError(formatted("{} takes fractions of the picture, from 0 to 1, not '{}'", flag, words[i]));
    return static_cast<float>(number);
  };
  std::vector<Point> points;
  for (size_t i = 0; words.size() % 2 == 0 && i < words.size(); i += 2)
    points.push_back({.x = fraction(i), .y = fraction(i + 1)});
  return points;
}

}  // namespace

void Counting::declare(CLI::App& app) {
  app.add_flag("--track", track_, "Give each object a track_id that lasts from frame to frame");
  app.add_option("--count", lines_,
                 "Count the tracks that cross this line, in fractions of the picture; may be repeated")
      ->allow_extra_args(false)
      ->type_name("X1,Y1,X2,Y2");
  app.add_option("--zone", zones_, "Count and time the tracks inside this polygon; may be repeated")
      ->allow_extra_args(false)
      ->type_name("X1,Y1,X2,Y2,X3,Y3...");
  app.add_option("--events", events_path_, "Write a CSV with a row for each crossing, entry and exit")
      ->type_name("FILE");
}

void Counting::read() {
  for (const std::string& text : lines_) {
    const std::vector<Point> ends = parse_points(text, "--count");
    if (ends.size() != 2 || (ends[0].x == ends[1].x && ends[0].y == ends[1].y))
      throw CLI::ValidationError("--count takes a line's two ends, as in 0,0.5,1,0.5");
    options_.lines.push_back({.from = ends[0], .to = ends[1]});
  }
  for (const std::string& text : zones_) {
    options_.zones.push_back(parse_points(text, "--zone"));
    if (options_.zones.back().size() < 3)
      throw CLI::ValidationError("--zone takes three corners or more, as in 0,0,0.5,0,0.5,1,0,1");
  }
  if (lines_.empty() && zones_.empty() && !events_path_.empty())
    throw CLI::ValidationError("--events needs a --count or a --zone");
  track_ = track_ || !lines_.empty() || !zones_.empty();
}

void Counting::begin(float threshold) {
  if (!track_) return;
  tracker_.emplace(TrackerOptions{.threshold = threshold});
  frame_ = 0;
  if (!lines_.empty() || !zones_.empty()) counter_.emplace(options_);
  if (events_path_.empty() || events_.is_open()) return;
  make_room(events_path_, ".csv");
  open_file(events_path_, "wb");  // for the usual message if it cannot be written
  events_.open(Path(events_path_), std::ios::binary);
  events_ << kEventsHeader << std::flush;
}

void Counting::follow(ImageResults& results) {
  if (!tracker_) return;
  std::vector<OutlinedObject> seen;
  for (const TrackedObject& object : results.objects) seen.push_back({object, object.outline});
  results.objects = tracker_->follow_outlined(seen, results.time ? Tracker::Time(*results.time) : std::nullopt);
  frame_ = results.frame;
  if (!counter_) return;
  source_ = results.path;
  // A series of images has no clock, so each counts as a second.
  write(counter_->update(results.objects, results.time.value_or(static_cast<double>(results.frame - 1))),
        results.names);
  results.counter = &*counter_;
}

void Counting::write(const std::vector<CountEvent>& events, const std::vector<std::string>& names) {
  if (!events_.is_open()) return;
  for (const CountEvent& event : events) {
    const bool of_zone = event.kind == "entry" || event.kind == "exit";
    events_ << formatted("{},{:.3f},{},{} {},{},{},{},{}\n", csv_text(source_), event.time, event.kind,
                         of_zone ? "zone" : "line", event.place + 1, event.track, event.class_id,
                         csv_text(names[event.class_id]),
                         event.kind == "exit" ? formatted("{:.3f}", event.seconds) : "");
  }
  if (events_.flush()) return;
  events_.close();
  fail(ErrorKind::argument, {events_path_}, "cannot be written; is the disk full?");
}

std::string Counting::end(const std::vector<std::string>& names) {
  if (!counter_ || frame_ == 0) return "";
  write(counter_->finish(), names);
  if (counter_->tracks_too_short())
    warn(
        "many tracks last for one frame, which is too short to count: objects may move by twice their size between "
        "frames, at most. Use a smaller --every, or a higher frame rate");
  std::string text = zones_.empty() ? "crossed the line:" : "counted:";
  const std::vector<std::string> totals = count_lines(*counter_, names);
  for (const std::string& total : totals) text += "\n  " + total;
  return totals.empty() ? text + " nothing" : text;
}

}  // namespace dusknet
