#include "dusknet/counter.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "engine/core/error.h"

namespace dusknet {

// One track's dealings with one line.
struct Passage {
  std::optional<bool> side = {};  // that it comes from; none while it has only been on the line
  bool crossed = false;
  std::optional<CountEvent> counted = {};
};

// One track's time in one zone.
struct Stay {
  CountEvent entry;
  double last_inside;
};

struct Trail {
  TrackedObject last;
  double last_time;
  long last_frame = 0, sightings = 0;
  std::vector<Passage> passages = {};           // for each line
  std::vector<std::optional<Stay>> stays = {};  // for each zone
};

namespace {

// From the line to the box's centre, times the line's length. It is positive below a line that runs to the right.
float distance(const Segment& line, const Box& box) {
  return (line.to.x - line.from.x) * (box.y - line.from.y) - (line.to.y - line.from.y) * (box.x - line.from.x);
}

const char* direction_to(const Segment& line, bool side) {
  const float across = line.to.x - line.from.x, down = line.to.y - line.from.y;
  if (std::abs(across) >= std::abs(down)) return side == (across > 0) ? "down" : "up";
  return side == (down > 0) ? "left" : "right";
}

// By the number of edges that a ray to the right crosses.
bool contains(const std::vector<Point>& polygon, float x, float y) {
  bool inside = false;
  for (Point from = polygon.back(); const Point& to : polygon) {
    if ((from.y > y) != (to.y > y) && x < std::lerp(from.x, to.x, (y - from.y) / (to.y - from.y))) inside = !inside;
    from = to;
  }
  return inside;
}

// Whether the middle half of the box has left it.
bool is_clear_of(const std::vector<Point>& polygon, const Box& box) {
  for (const float across : {-0.25F, 0.0F, 0.25F}) {
    for (const float down : {-0.25F, 0.0F, 0.25F}) {
      if (contains(polygon, box.x + across * box.width, box.y + down * box.height)) return false;
    }
  }
  return true;
}

}  // namespace

struct Counter::State {
  void follow_line(int number, Trail& trail, const TrackedObject& object, double time) {
    const Segment& line = options.lines[number];
    const Box &box = object.box, &last = trail.last.box;
    Passage& passage = trail.passages[number];
    const float across = line.to.x - line.from.x, down = line.to.y - line.from.y;
    const float before = distance(line, last), now = distance(line, box);
    // From the line to the centre, as a share of the box's extent that way. At 1/2 the line no longer touches the box.
    const float away = std::abs(now) / (std::abs(across) * box.height + std::abs(down) * box.width);
    constexpr float kOffTheLine = 0.1F;
    if (!passage.side && away > kOffTheLine) passage.side = now > 0;
    if (!passage.side) return;
    const bool side = *passage.side;
    if (!passage.crossed && (now > 0) != side) {
      passage.crossed = true;
      const float share = before / (before - now), x = std::lerp(last.x, box.x, share),
                  y = std::lerp(last.y, box.y, share);
      const float along = ((x - line.from.x) * across + (y - line.from.y) * down) / (across * across + down * down);
      if (along >= 0 && along <= 1) {
        passage.counted = {.time = std::lerp(trail.last_time, time, double{share}),
                           .kind = direction_to(line, !side),
                           .place = number,
                           .track = object.track,
                           .class_id = object.class_id};
        ++count_of(*passage.counted);
      }
    }
    if (passage.counted) {  // its class may still become clearer
      --count_of(*passage.counted);
      passage.counted->class_id = object.class_id;
      ++count_of(*passage.counted);
    }
    const bool back = (now > 0) == side;
    if (!passage.crossed || away <= (back ? kOffTheLine : 0.5F)) return;
    if (passage.counted && back) {
      --count_of(*passage.counted);
    } else if (passage.counted) {
      events.push_back(*passage.counted);
    }
    passage = {.side = now > 0};
  }

  void follow_zone(int number, std::optional<Stay>& stay, const TrackedObject& object, double time) {
    const bool inside = contains(options.zones[number], object.box.x, object.box.y);
    if (inside && !stay) {
      stay = {
          .entry = {.time = time, .kind = "entry", .place = number, .track = object.track, .class_id = object.class_id},
          .last_inside = time};
      ++visits_of(stay->entry).entries;
    }
    if (!stay) return;
    // The track is counted afresh, since its class may have become clearer.
    --visits_of(stay->entry).entries;
    visits_of(stay->entry).seconds -= stay->last_inside - stay->entry.time;
    stay->entry.class_id = object.class_id;
    if (inside) stay->last_inside = time;
    ++visits_of(stay->entry).entries;
    visits_of(stay->entry).seconds += stay->last_inside - stay->entry.time;
    if (is_clear_of(options.zones[number], object.box)) leave(stay);
  }

  void leave(std::optional<Stay>& stay) {
    if (!stay) return;
    CountEvent exit = stay->entry;
    exit.kind = "exit";
    exit.time = stay->last_inside;
    exit.seconds = exit.time - stay->entry.time;
    events.push_back(stay->entry);  // only now is its class settled
    events.push_back(exit);
    stay.reset();
  }

  void follow(Trail& trail, const TrackedObject& object, double time) {
    if (trail.sightings == 0) {
      trail.passages.resize(options.lines.size());
      trail.stays.resize(options.zones.size());
    }
    ++trail.sightings;
    for (int line = 0; line < std::ssize(options.lines); ++line) follow_line(line, trail, object, time);
    // One sighting may be a false alarm, so it waits for the second.
    for (int zone = 0; zone < std::ssize(options.zones) && trail.sightings > 1; ++zone) {
      if (trail.sightings == 2) follow_zone(zone, trail.stays[zone], trail.last, trail.last_time);
      follow_zone(zone, trail.stays[zone], object, time);
      if (const std::optional<Stay>& stay = trail.stays[zone]) ++visits_of(stay->entry).inside;
    }
    if (trail.sightings == 1) ++tracks;
    if (trail.sightings == 2) ++lasting_tracks;
    trail.last = object;
    trail.last_time = time;
    trail.last_frame = frame;
  }

  // Ends the tracks that were last seen before both that frame and that time, and gives up the events.
  std::vector<CountEvent> forget(long oldest_frame, double oldest_time) {
    const auto is_gone = [&](const Trail& trail) {
      return trail.last_frame < oldest_frame && trail.last_time < oldest_time;
    };
    for (auto& [track, trail] : trails) {
      if (!is_gone(trail)) continue;
      for (const Passage& passage : trail.passages) {
        if (passage.counted) events.push_back(*passage.counted);
      }
      for (std::optional<Stay>& stay : trail.stays) leave(stay);
    }
    std::erase_if(trails, [&](const auto& entry) { return is_gone(entry.second); });
    return std::exchange(events, {});
  }

  int& count_of(const CountEvent& event) { return counts[{event.place, event.class_id, event.kind}]; }
  Visits& visits_of(const CountEvent& event) {
    return visits.try_emplace({event.place, event.class_id}, Visits{.zone = event.place, .class_id = event.class_id})
        .first->second;
  }

  CounterOptions options;
  std::map<int, Trail> trails = {};
  std::map<std::tuple<int, int, std::string>, int> counts = {};
  std::map<std::pair<int, int>, Visits> visits = {};
  std::vector<CountEvent> events = {};
  long frame = 0, tracks = 0, lasting_tracks = 0;
};

Counter::Counter(CounterOptions options) : state_(new State{.options = std::move(options)}) {
  for (const auto& [from, to] : state_->options.lines) {
    if (!(std::hypot(to.x - from.x, to.y - from.y) > 0)) fail(ErrorKind::argument, {}, "a line's two ends must differ");
  }
  for (const std::vector<Point>& zone : state_->options.zones) {
    if (zone.size() < 3) fail(ErrorKind::argument, {}, "a zone needs three corners or more");
  }
}
Counter::Counter(Counter&&) noexcept = default;
Counter& Counter::operator=(Counter&&) noexcept = default;
Counter::~Counter() = default;

std::vector<CountEvent> Counter::update(std::span<const TrackedObject> objects, double time) {
  State& state = *state_;
  ++state.frame;
  for (auto& [kind, visits] : state.visits) visits.inside = 0;
  for (const TrackedObject& object : objects)
    state.follow(state.trails.try_emplace(object.track, Trail{.last = object, .last_time = time}).first->second, object,
                 time);
  // It waits at least as long as a tracker does, whether or not that was given the frames' times.
  constexpr int kLeastUpdates = 30;
  return state.forget(state.frame - kLeastUpdates, time - 1.1 * state.options.patience_seconds);
}

std::vector<CountEvent> Counter::finish() { return state_->forget(state_->frame + 1, INFINITY); }

// False alarms last for one frame too, but they are fewer.
bool Counter::tracks_too_short() const noexcept {
  const long lone = state_->tracks - state_->lasting_tracks;
  return lone > std::max(2L, 2 * state_->lasting_tracks) && 10 * lone > state_->frame;
}

std::vector<Visits> Counter::visits() const {
  std::vector<Visits> all;
  for (const auto& [kind, visits] : state_->visits) {
    if (visits.entries > 0) all.push_back(visits);
  }
  return all;
}

const CounterOptions& Counter::options() const noexcept { return state_->options; }

std::vector<Crossings> Counter::crossings() const {
  std::vector<Crossings> all;
  for (const auto& [kind, count] : state_->counts) {
    const auto& [line, class_id, direction] = kind;
    if (count > 0) all.push_back({.line = line, .class_id = class_id, .direction = direction, .count = count});
  }
  return all;
}

}  // namespace dusknet
