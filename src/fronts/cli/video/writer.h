// Drawn frames to ffmpeg, each at its source's time.
#pragma once

#include "fronts/cli/video/reader.h"

namespace dusknet {

class VideoWriter {
 public:
  // H.264 in the container that the name says, with a file's sound; or for "-", raw frames on standard output.
  // It starts with the first frame.
  VideoWriter(std::string path, VideoSource source);
  VideoWriter(const VideoWriter&) = delete;
  ~VideoWriter();

  void write(const VideoFrame& frame, const VideoFacts& facts);
  // Leaves a playable file of the frames so far.
  void finish();

 private:
  void start(const VideoFrame& first, const VideoFacts& facts);

  std::vector<std::string> output_words(const std::string& file) const;
  void add_sound();

  std::string path_, partial_, container_, fault_;
  bool sound_ = false, recording_ = false;  // of a live source, which cannot be made again
  VideoSource source_;
  std::unique_ptr<Process> ffmpeg_;
  std::int64_t ticks_per_second_ = 0, ticks_per_frame_ = 0, last_tick_ = -1;
  double first_time_ = 0;
};

}  // namespace dusknet
