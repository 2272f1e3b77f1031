#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "dusknet/api.h"
#include "dusknet/results.h"

namespace dusknet {

struct TrackerOptions {
  /// A detection above it may start a track, and one below it can only continue one. By default it is the threshold
  /// that Model::track works with, or else 0.25.
  std::optional<float> threshold = std::nullopt;
  /// For how long an unseen object keeps its track. Where frames are far apart, it keeps it for three of them.
  /// One that was seen only once may be a false alarm, and is given up within 0.2 seconds or two frames.
  double patience_seconds = 1;
};

struct TrackedObject : Detection {
  int track = 0;         ///< From 1.
  Outline outline = {};  ///< Empty unless the model has outlines.
};

/// Follows objects from frame to frame, in the manner of ByteTrack (Zhang and others, 2022). Model::track
/// feeds it. To do that yourself, give it detections down to kWeakestScore: they carry a track through partial
/// occlusion.
class DUSKNET_API Tracker {
 public:
  static constexpr float kWeakestScore = 0.1F;

  /// A frame's own time, as in Tracker::Time(number / 25.0). With none, it comes a thirtieth of a second after the
  /// last.
  using Time = std::optional<std::chrono::duration<double>>;

  explicit Tracker(const TrackerOptions& options = {});

  /// Returns each detection's track, numbered from 1, or 0 if it is in none.
  /// Of two classes in one box, only the likelier is in a track.
  std::vector<int> update(std::span<const Detection> detections, Time time = std::nullopt);
  /// The same, but gives the detections that are in tracks, each with the class that its track has mostly had.
  /// `usual_threshold` stands for one that the options lack.
  std::vector<TrackedObject> follow(std::span<const Detection> detections, Time time = std::nullopt,
                                    float usual_threshold = 0.25F);
  /// The same for objects that have outlines, which they keep.
  std::vector<TrackedObject> follow_outlined(std::span<const OutlinedObject> objects, Time time = std::nullopt,
                                             float usual_threshold = 0.25F);

 private:
  // A Kalman filter for one coordinate and its speed.
  struct Motion {
    float place, speed, place_variance, covariance, speed_variance;
  };
  struct Track {
    int id, class_id, seen = 1;
    double unseen = 0;                // in seconds, up to the last frame
    Motion motions[4];                // x, y, width and height
    std::map<int, float> votes = {};  // for its class

    Box box() const;
    void predict(float frames);
    void correct(const Detection& detection);
  };

  double advance_to(Time time);
  double patience() const;

  TrackerOptions options_;
  std::optional<double> time_;
  std::vector<double> intervals_;  // the latest
  double usual_interval_ = 0;
  std::vector<Track> tracks_;  // by id
  int last_id_ = 0;
};

}  // namespace dusknet
