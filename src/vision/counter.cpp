#include "dusknet/counter.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "core/error.h"

namespace dusknet {

// One track's dealings with one line.
struct Passage {
  bool side;  // where it was last clear of the line
  bool crossed = false;
  std::optional<Crossings> counted = {};
};

struct Trail {
  Box last;
  std::vector<Passage> passages = {};  // for each line
  std::map<int, float> votes = {};     // for its class
  long last_frame = 0;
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

}  // namespace

struct Counter::State {
  void follow(int number, Trail& trail, const Box& box) {
    const Segment& line = options.lines[number];
    Passage& passage = trail.passages[number];
    const float across = line.to.x - line.from.x, down = line.to.y - line.from.y;
    const float before = distance(line, trail.last), now = distance(line, box);
    if (!passage.crossed && (now > 0) != passage.side) {
      passage.crossed = true;
      const float x = std::lerp(trail.last.x, box.x, before / (before - now)),
                  y = std::lerp(trail.last.y, box.y, before / (before - now));
      const float along = ((x - line.from.x) * across + (y - line.from.y) * down) / (across * across + down * down);
      const int likeliest =
          std::ranges::max_element(trail.votes, {}, [](const auto& vote) { return vote.second; })->first;
      if (along >= 0 && along <= 1) {
        passage.counted = {.line = number, .class_id = likeliest, .direction = direction_to(line, !passage.side)};
        ++count_of(*passage.counted);
      }
    }
    // Clear means that the line no longer touches the box.
    if (!passage.crossed || 2 * std::abs(now) <= std::abs(across) * box.height + std::abs(down) * box.width) return;
    if (passage.counted && (now > 0) == passage.side) --count_of(*passage.counted);
    passage = {.side = now > 0};
  }

  int& count_of(const Crossings& kind) { return counts[{kind.line, kind.class_id, kind.direction}]; }

  CounterOptions options;
  std::map<int, Trail> trails = {};
  std::map<std::tuple<int, int, std::string>, int> counts = {};
  long frame = 0;
};

Counter::Counter(CounterOptions options) : state_(new State{.options = std::move(options)}) {
  for (const auto& [from, to] : state_->options.lines) {
    if (!(std::hypot(to.x - from.x, to.y - from.y) > 0)) fail(ErrorKind::argument, {}, "a line's two ends must differ");
  }
}
Counter::Counter(Counter&&) noexcept = default;
Counter& Counter::operator=(Counter&&) noexcept = default;
Counter::~Counter() = default;

void Counter::update(std::span<const TrackedObject> objects) {
  State& state = *state_;
  ++state.frame;
  for (const TrackedObject& object : objects) {
    Trail& trail = state.trails.try_emplace(object.track, Trail{.last = object.box}).first->second;
    trail.votes[object.class_id] += object.score;
    trail.last_frame = state.frame;
    for (int line = 0; line < std::ssize(state.options.lines); ++line) {
      if (line == std::ssize(trail.passages))
        trail.passages.push_back({.side = distance(state.options.lines[line], object.box) > 0});
      state.follow(line, trail, object.box);
    }
    trail.last = object.box;
  }
  constexpr long kForgottenAfter = 1000;  // frames, which is longer than any track is kept unseen
  std::erase_if(state.trails,
                [&](const auto& entry) { return entry.second.last_frame + kForgottenAfter < state.frame; });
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
