// A video through a network, frame by frame.
#pragma once

#include "fronts/cli/video/reader.h"
#include "tools/inference/pipeline.h"

namespace dusknet {

struct VideoRun {
  static constexpr int kEndless = -1;

  VideoSource source;
  PredictOptions options;
  int every = 1;
  bool with_skipped = false;  // frames that `every` passes over are visited too
  int retries = kEndless;
  bool is_last = true;  // of the inputs
  double most_seconds = 0;
};

// The prediction is null for a skipped frame. The picture is the visitor's to draw on.
using VisitFrame = std::function<void(VideoFrame&, const Prediction*, const VideoFacts&)>;

// Shows progress. Returns false if Ctrl-C left part of a file undone; a live source has no other end.
bool predict_video(Predictor& predictor, ThreadPool& pool, const VideoRun& run, const VisitFrame& visit);

}  // namespace dusknet
