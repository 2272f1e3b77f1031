#include "dusknet/tracker.h"

#include <algorithm>
#include <cmath>

#include "engine/core/box.h"
#include "engine/core/error.h"
#include "tools/vision/assignment.h"

namespace dusknet {
namespace {

constexpr double kUsualFrame = 1.0 / 30;  // in seconds: the unit of time in a track's motion

// Standard deviations, as shares of the box's side: of a measurement, of a frame's change in place and in speed, and of
// a new object's speed.
constexpr float kMeasured = 0.05F, kDrift = 0.01F, kAcceleration = 0.004F, kFirstSpeed = 0.3F;
// Sizes change more slowly than places, which helps to tell two objects apart where they cross.
constexpr float kGrowth = 0.005F, kGrowthChange = 0.001F;
// How far an object may move between two looks, in its own sizes; and how far from a track its detection is sought.
constexpr float kMostMove = 2.4F, kReach = 3;

Box enlarged(const Box& box, float factor) { return {box.x, box.y, factor * box.width, factor * box.height}; }

// A thin object may move across by as much as a square one of its area.
Box thickened(const Box& box) {
  const float side = std::sqrt(std::abs(area(box)));
  return {.x = box.x, .y = box.y, .width = std::max(box.width, side), .height = std::max(box.height, side)};
}

// From a point to a box's centre, in sizes of `unit`.
float sizes_apart(float x, float y, const Box& box, const Box& unit) {
  return std::hypot((box.x - x) / unit.width, (box.y - y) / unit.height);
}

// Detections by the cell that their centres are in, with about one to a cell.
class Grid {
 public:
  explicit Grid(std::span<const Detection> detections)
      : side_(1 + static_cast<int>(std::sqrt(detections.size()))), cells_(static_cast<size_t>(side_) * side_) {
    for (int i = 0; i < std::ssize(detections); ++i)
      cells_[cell(detections[i].box.y) * side_ + cell(detections[i].box.x)].push_back(i);
  }

  // Visits at least those whose centres are in `area`.
  template <class Visit>
  void within(const Box& area, const Visit& visit) const {
    const Edges limits = edges(area);
    for (int row = cell(limits.top); row <= cell(limits.bottom); ++row) {
      for (int column = cell(limits.left); column <= cell(limits.right); ++column)
        std::ranges::for_each(cells_[row * side_ + column], visit);
    }
  }

 private:
  int cell(float place) const {
    return place > 0 ? static_cast<int>(std::min(place, 1.0F) * (static_cast<float>(side_) - 0.01F)) : 0;
  }

  int side_;
  std::vector<std::vector<int>> cells_;
};

// Whether a better detection has the same box under another class.
bool is_second_guess(std::span<const Detection> detections, const Grid& grid, int i) {
  constexpr float kSameBox = 0.7F;
  const Detection& own = detections[i];
  bool found = false;
  grid.within(own.box, [&](int j) {
    const Detection& other = detections[j];
    found |= other.class_id != own.class_id && std::pair(other.score, i) > std::pair(own.score, j) &&
             iou(own.box, other.box) > kSameBox;
  });
  return found;
}

}  // namespace

Box Tracker::Track::box() const {
  return {.x = motions[0].place, .y = motions[1].place, .width = motions[2].place, .height = motions[3].place};
}

void Tracker::Track::predict(float frames) {
  constexpr float kTurn = 0.1F;  // of its speed, that an object may change as it moves by its own size
  const Box before = box();
  for (int i = 0; i < 4; ++i) {
    Motion& m = motions[i];
    const float side = i % 2 == 0 ? before.width : before.height;
    if (i >= 2 && unseen > 0) m.speed = 0;  // it seemed to shrink as it went behind something
    if (i < 2) m.speed_variance += squared(kTurn * m.speed * std::min(std::abs(frames * m.speed / side), 2.0F));
    m.place += frames * m.speed;
    m.place_variance +=
        frames * (2 * m.covariance + frames * m.speed_variance + squared((i < 2 ? kDrift : kGrowth) * side));
    m.covariance += frames * m.speed_variance;
    m.speed_variance += frames * squared((i < 2 ? kAcceleration : kGrowthChange) * side);
  }
}

void Tracker::Track::correct(const Detection& detection) {
  const float measured[] = {detection.box.x, detection.box.y, detection.box.width, detection.box.height};
  for (int i = 0; i < 4; ++i) {
    Motion& m = motions[i];
    const float variance = m.place_variance + squared(kMeasured * measured[2 + i % 2]), error = measured[i] - m.place;
    const float place_gain = m.place_variance / variance, speed_gain = m.covariance / variance;
    m = {.place = m.place + place_gain * error,
         .speed = m.speed + speed_gain * error,
         .place_variance = (1 - place_gain) * m.place_variance,
         .covariance = (1 - place_gain) * m.covariance,
         .speed_variance = m.speed_variance - speed_gain * m.covariance};
  }
  votes[detection.class_id] += detection.score;
  if (votes[detection.class_id] > votes[class_id]) class_id = detection.class_id;
}

Tracker::Tracker(const TrackerOptions& options) : options_(options) {
  if (!(options.threshold.value_or(0) >= 0 && options.threshold.value_or(0) <= 1) || !(options.patience_seconds >= 0))
    fail(ErrorKind::argument, {}, "a tracker's threshold must be from 0 to 1, and its patience not negative");
}

// Returns the seconds since the last frame. The usual interval is the least of the last few, so no gap counts as one.
double Tracker::advance_to(Time time) {
  const double now = time ? time->count() : time_.value_or(0) + kUsualFrame, seconds = now - time_.value_or(now);
  if (!(seconds >= 0))
    fail(ErrorKind::argument, {}, "a frame's time is before the last one's; give each video a tracker of its own");
  time_ = now;
  if (seconds == 0) return 0;
  constexpr size_t kRemembered = 4;
  constexpr double kLongestFirst = 60;  // past which a first interval is likelier a gap than a time lapse
  if (intervals_.size() == kRemembered) intervals_.erase(intervals_.begin());
  intervals_.push_back(seconds);
  usual_interval_ = intervals_.size() == 1 ? std::min(seconds, kLongestFirst) : std::ranges::min(intervals_);
  return seconds;
}

// The half keeps rounding from deciding.
double Tracker::patience() const {
  return (options_.patience_seconds > 0 ? std::max(options_.patience_seconds, 3 * usual_interval_) : 0) +
         usual_interval_ / 2;
}

std::vector<int> Tracker::update(std::span<const Detection> detections, Time time) {
  constexpr int kMostDetections = 5000;
  const auto count = static_cast<int>(detections.size());
  if (count > kMostDetections) fail(ErrorKind::argument, {}, "a tracker takes up to {} detections", kMostDetections);
  const double seconds = advance_to(time);
  // Frames that were never looked at count as time out of sight.
  std::erase_if(tracks_, [&](const Track& track) { return track.unseen + seconds - usual_interval_ > patience(); });
  const auto elapsed = static_cast<float>(seconds / kUsualFrame);
  for (Track& track : tracks_) track.predict(elapsed);

  const Grid grid(detections);
  std::vector<int> ids(count);
  std::vector<bool> free(count), matched(tracks_.size());
  std::vector<const Track*> owners(count);
  for (int i = 0; i < count; ++i)
    free[i] = detections[i].box.width > 0 && detections[i].box.height > 0 && !is_second_guess(detections, grid, i);
  const auto is_strong = [&](int i) { return detections[i].score > options_.threshold.value_or(0.25F); };

  // A round pairs what is left of the tracks and detections. fit(track, detection) is above 0 where they could be one.
  const auto match = [&](bool strong, int least_seen, const auto& fit) {
    std::vector<std::vector<Candidate>> candidates(tracks_.size());
    for (size_t t = 0; t < tracks_.size(); ++t) {
      if (matched[t] || tracks_[t].seen < least_seen) continue;
      grid.within(enlarged(thickened(tracks_[t].box()), 2 * kReach), [&](int i) {
        const float gain = free[i] && is_strong(i) == strong ? fit(tracks_[t], detections[i]) : 0;
        if (gain > 0)
          candidates[t].push_back({.column = i, .gain = gain + shape_iou(tracks_[t].box(), detections[i].box)});
      });
    }
    for (size_t t = 0; const int i : best_assignment(candidates, count)) {
      Track& track = tracks_[t++];
      if (i < 0) continue;
      track.correct(detections[i]);
      matched[t - 1] = true;
      free[i] = false;
      ids[i] = track.id;
      if (track.seen > 1) owners[i] = &track;
    }
  };
  const auto overlapping = [](float zoom, float least) {
    return [=](const Track& track, const Detection& detection) {
      constexpr float kOtherClass = 0.8F;  // detectors waver between car and truck
      const float overlap = iou(enlarged(track.box(), zoom), enlarged(detection.box, zoom));
      return overlap * (track.class_id == detection.class_id ? 1 : kOtherClass) - least;
    };
  };
  // A track of one sighting has no speed yet, so it may have gone anywhere near: likeliest, as its neighbours go.
  const auto near = [&](const Track& track, const Detection& detection) {
    constexpr float kLeastLikeness = 0.3F;
    const Box last = track.box(), unit = thickened(area(last) > area(detection.box) ? last : detection.box);
    float off = sizes_apart(last.x, last.y, detection.box, unit);
    const float move = std::hypot(track.motions[0].speed / unit.width, track.motions[1].speed / unit.height) * elapsed;
    if (track.unseen > 0 || shape_iou(last, detection.box) < kLeastLikeness ||
        off > (track.seen > 1 ? std::min(move, kMostMove) : kMostMove))
      return 0.0F;
    grid.within(enlarged(unit, 4 * kReach), [&](int i) {
      if (owners[i] == nullptr || track.seen > 1) return;
      const Motion* flow = owners[i]->motions;
      off = std::min(
          off, sizes_apart(last.x + elapsed * flow[0].speed, last.y + elapsed * flow[1].speed, detection.box, unit));
    });
    return (kMostMove - off) / kMostMove + (track.class_id == detection.class_id ? 0.5F : 0.0F);
  };
  // Strong detections first, and then weak ones, which must fit better. A track of one frame may be a false alarm, so
  // it waits its turn. Last come those that have moved by their own size or more.
  match(true, 2, overlapping(1, 0.2F));
  match(false, 2, overlapping(1, 0.4F));
  match(true, 1, overlapping(1, 0.2F));
  match(true, 2, overlapping(2, 0.3F));
  match(true, 1, near);
  match(true, 1, overlapping(2, 0.3F));

  const double with_false_alarms =
      std::max(5.5 * kUsualFrame, 1.5 * usual_interval_);  // the patience, for at least a frame
  for (size_t t = 0; t < tracks_.size(); ++t) {
    tracks_[t].unseen = matched[t] ? 0 : tracks_[t].unseen + seconds;
    tracks_[t].seen = std::min(tracks_[t].seen + (matched[t] ? 1 : 0), 2);
  }
  std::erase_if(tracks_, [&](const Track& track) {
    return track.unseen > (track.seen > 1 ? patience() : std::min(with_false_alarms, patience()));
  });
  for (int i = 0; i < count; ++i) {
    if (!free[i] || !is_strong(i)) continue;
    const auto& [class_id, score, box] = detections[i];
    const auto start = [](float place, float side, float speed) {
      return Motion{.place = place,
                    .speed = 0,
                    .place_variance = squared(kMeasured * side),
                    .covariance = 0,
                    .speed_variance = squared(speed * side)};
    };
    tracks_.push_back({.id = ids[i] = ++last_id_,
                       .class_id = class_id,
                       .motions = {start(box.x, box.width, kFirstSpeed), start(box.y, box.height, kFirstSpeed),
                                   start(box.width, box.width, kGrowth), start(box.height, box.height, kGrowth)},
                       .votes = {{class_id, score}}});
  }
  return ids;
}

std::vector<TrackedObject> Tracker::follow(std::span<const Detection> detections, Time time, float usual_threshold) {
  std::vector<OutlinedObject> objects;
  for (const Detection& detection : detections) objects.push_back({detection});
  return follow_outlined(objects, time, usual_threshold);
}

std::vector<TrackedObject> Tracker::follow_outlined(std::span<const OutlinedObject> objects, Time time,
                                                    float usual_threshold) {
  options_.threshold = options_.threshold.value_or(usual_threshold);
  const std::vector<int> tracks = update(std::vector<Detection>(objects.begin(), objects.end()), time);
  std::vector<TrackedObject> followed;
  for (size_t i = 0; i < tracks.size(); ++i) {
    if (tracks[i] == 0) continue;
    followed.push_back({objects[i], tracks[i], objects[i].outline});
    followed.back().class_id = std::ranges::lower_bound(tracks_, tracks[i], {}, &Track::id)->class_id;
  }
  return followed;
}

}  // namespace dusknet
