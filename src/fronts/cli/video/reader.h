// Frames from ffmpeg, decoded while the network works on earlier ones.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "engine/core/stopwatch.h"
#include "fronts/cli/video/ffmpeg.h"
#include "tools/vision/bitmap.h"

namespace dusknet {

struct VideoFrame {
  std::shared_ptr<Bitmap> picture;  // RGB, upright
  std::int64_t number;              // in the source, from 0
  double time;                      // in seconds, by the source's own clock
};

struct ReadOptions {
  int every = 1;         // gives one frame in so many
  int most_waiting = 1;  // of a file's frames, that are kept ready
  int retries = 0;       // in a row, once a live source has worked; endless if negative
};

class VideoReader {
 public:
  VideoReader(VideoSource source, VideoFacts facts, ReadOptions options);
  ~VideoReader();

  // The frames that are ready, or a live source's newest; none at the end, or once `should_stop`. Throws, after the
  // last whole frame, if the source is damaged or lost for good.
  std::vector<VideoFrame> take(const std::function<bool()>& should_stop);
  VideoFacts facts();
  std::int64_t dropped();

 private:
  void connect();
  void disconnect();
  void receive_frames();
  void hear(const std::string& line);
  void require_whole() const;
  bool is_replay(const VideoFrame& frame);
  // False if there is nothing more to try.
  bool reconnect(const std::function<bool()>& should_stop);

  VideoSource source_;
  ReadOptions options_;
  int failures_ = 0;
  std::unique_ptr<Process> ffmpeg_;
  std::thread receiver_;

  std::mutex mutex_;  // guards all below
  std::condition_variable changed_;
  VideoFacts facts_;
  std::deque<VideoFrame> frames_;
  std::deque<VideoFrame> announced_;  // whose pixels are still to come
  std::vector<size_t> hashes_;        // of a live source's first and latest frames
  std::string fault_, complaint_;     // what ended it, and the first error that ffmpeg logged
  bool ended_ = false, closing_ = false, fresh_ = true;
  std::int64_t decoded_ = 0, received_ = 0, dropped_ = 0;
  double last_time_ = 0, last_gap_ = 0, longest_gap_ = 0, time_offset_ = 0;
  Stopwatch since_frame_;
  std::optional<Stopwatch> since_first_;  // frame of this connection
};

}  // namespace dusknet
