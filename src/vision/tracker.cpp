#include "dusknet/tracker.h"

#include <algorithm>

#include "core/box.h"
#include "core/error.h"
#include "vision/assignment.h"

namespace dusknet {
namespace {

// Standard deviations, as shares of the box's side: of a measurement, of a frame's change in place and in speed, and of
// a new object's speed.
constexpr float kMeasured = 0.05F, kDrift = 0.01F, kAcceleration = 0.004F, kFirstSpeed = 0.3F;
// Sizes change more slowly than places, which helps to tell two objects apart where they cross.
constexpr float kGrowth = 0.005F, kGrowthChange = 0.001F;

Box enlarged(const Box& box, float factor) { return {box.x, box.y, factor * box.width, factor * box.height}; }

}  // namespace

Tracker::Tracker(const TrackerOptions& options) : options_(options) {
  if (!(options.threshold.value_or(0) >= 0 && options.threshold.value_or(0) <= 1) || options.patience < 0)
    fail(ErrorKind::argument, {}, "a tracker's threshold must be from 0 to 1, and its patience not negative");
}

std::vector<int> Tracker::update(std::span<const Detection> detections, int frames) {
  constexpr size_t kMostDetections = 5000;
  if (frames < 1 || detections.size() > kMostDetections)
    fail(ErrorKind::argument, {}, "a tracker takes up to {} detections, at least 1 frame after the last",
         kMostDetections);
  const auto box_of = [](const Track& track) {
    const Motion* m = track.motions;
    return Box{m[0].place, m[1].place, m[2].place, m[3].place};
  };
  const auto elapsed = static_cast<float>(frames);
  for (Track& track : tracks_) {
    const Box box = box_of(track);
    for (int i = 0; i < 4; ++i) {
      Motion& m = track.motions[i];
      const float side = i % 2 == 0 ? box.width : box.height;
      if (i >= 2 && track.unseen > 0) m.speed = 0;  // it seemed to shrink as it went behind something
      m.place += elapsed * m.speed;
      m.place_variance +=
          elapsed * (2 * m.covariance + elapsed * m.speed_variance + squared((i < 2 ? kDrift : kGrowth) * side));
      m.covariance += elapsed * m.speed_variance;
      m.speed_variance += elapsed * squared((i < 2 ? kAcceleration : kGrowthChange) * side);
    }
  }

  std::vector<int> ids(detections.size());
  std::vector<bool> matched(tracks_.size());
  const auto is_strong = [&](size_t i) { return detections[i].score > options_.threshold.value_or(0.25F); };
  const auto match = [&](bool strong, int least_seen, float zoom, float least_overlap) {
    constexpr float kOtherClass = 0.8F;  // detectors waver between car and truck
    const size_t count = detections.size();
    std::vector<float> gains(tracks_.size() * count);
    for (size_t i = 0; i < gains.size(); ++i) {
      const Track& track = tracks_[i / count];
      const Detection& detection = detections[i % count];
      if (matched[i / count] || track.seen < least_seen || ids[i % count] != 0 || is_strong(i % count) != strong)
        continue;
      gains[i] = iou(enlarged(box_of(track), zoom), enlarged(detection.box, zoom)) *
                     (track.class_id == detection.class_id ? 1 : kOtherClass) -
                 least_overlap;
      if (gains[i] > 0) gains[i] += shape_iou(box_of(track), detection.box);
    }
    const std::vector<int> chosen = best_assignment(gains, static_cast<int>(tracks_.size()), static_cast<int>(count));
    for (size_t t = 0; t < tracks_.size(); ++t) {
      if (chosen[t] < 0) continue;
      Track& track = tracks_[t];
      const auto& [class_id, score, box] = detections[chosen[t]];
      const float measured[] = {box.x, box.y, box.width, box.height};
      for (int i = 0; i < 4; ++i) {
        Motion& m = track.motions[i];
        const float variance = m.place_variance + squared(kMeasured * measured[2 + i % 2]),
                    error = measured[i] - m.place;
        const float place_gain = m.place_variance / variance, speed_gain = m.covariance / variance;
        m = {m.place + place_gain * error, m.speed + speed_gain * error, (1 - place_gain) * m.place_variance,
             (1 - place_gain) * m.covariance, m.speed_variance - speed_gain * m.covariance};
      }
      matched[t] = true;
      ids[chosen[t]] = track.id;
      track.class_id = class_id;
    }
  };
  // Strong detections first, and then weak ones, which must fit better. A track of one frame may be a false alarm, so
  // it waits its turn. Last, boxes are doubled, to catch what has moved by its own size.
  match(true, 2, 1, 0.2F);
  match(false, 2, 1, 0.4F);
  match(true, 1, 1, 0.2F);
  match(true, 1, 2, 0.3F);

  constexpr int kFalseAlarmPatience = 5;
  for (size_t t = 0; t < tracks_.size(); ++t) {
    tracks_[t].unseen = matched[t] ? 0 : tracks_[t].unseen + std::min(frames, std::max(options_.patience / 3, 1));
    tracks_[t].seen = std::min(tracks_[t].seen + (matched[t] ? 1 : 0), 2);
  }
  std::erase_if(tracks_, [&](const Track& track) {
    return track.unseen > (track.seen > 1 ? options_.patience : std::min(kFalseAlarmPatience, options_.patience));
  });
  for (size_t i = 0; i < detections.size(); ++i) {
    constexpr float kSameBox = 0.85F;  // under another class
    const Box& box = detections[i].box;
    bool is_new = ids[i] == 0 && is_strong(i) && box.width > 0 && box.height > 0;
    for (size_t j = 0; is_new && j < detections.size(); ++j)
      is_new =
          ids[j] == 0 || detections[j].class_id == detections[i].class_id || iou(box, detections[j].box) < kSameBox;
    if (!is_new) continue;
    const auto start = [](float place, float side, float speed) {
      return Motion{place, 0, squared(kMeasured * side), 0, squared(speed * side)};
    };
    tracks_.push_back({.id = ids[i] = ++last_id_,
                       .class_id = detections[i].class_id,
                       .motions = {start(box.x, box.width, kFirstSpeed), start(box.y, box.height, kFirstSpeed),
                                   start(box.width, box.width, kGrowth), start(box.height, box.height, kGrowth)}});
  }
  return ids;
}

std::vector<TrackedObject> Tracker::follow(std::span<const Detection> detections, int frames, float usual_threshold) {
  options_.threshold = options_.threshold.value_or(usual_threshold);
  const std::vector<int> tracks = update(detections, frames);
  std::vector<TrackedObject> objects;
  for (size_t i = 0; i < tracks.size(); ++i) {
    if (tracks[i] != 0) objects.push_back({detections[i], tracks[i]});
  }
  return objects;
}

}  // namespace dusknet
