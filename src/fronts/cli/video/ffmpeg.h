// What reading and writing video share: the kinds of source, and how FFmpeg's programs are started.
#pragma once

#include "fronts/cli/platform/process.h"

namespace dusknet {

struct VideoSource {
  enum class Kind { file, camera, address };

  // Whether a word of the command line names one.
  static bool is_named_by(const std::string& word);
  explicit VideoSource(std::string given);

  // ffmpeg's arguments for it. A file is only ever a file, whatever its name looks like.
  std::vector<std::string> input_words() const;
  std::string word;
  Kind kind;
  std::string shown;  // for messages and results
};

// What ffprobe says of a source. The rate and the pixels' shape come with the first frame.
struct VideoFacts {
  bool live = false;     // it has no end, so frames are dropped to keep up
  bool bursts = false;   // it comes in segments of some seconds
  bool untimed = false;  // its frames have no times but those at which they come
  bool sound = false;
  bool untagged_hd = false;
  double seconds = 0;                        // its length, if that is known
  double stated_end = 0, stated_frames = 0;  // of the pictures, where a header gives them
  std::string container, comment;
  std::int64_t rate_frames = 0, rate_seconds = 1;
  std::string pixel_aspect = "1/1";

  double rate() const {
    return static_cast<double>(rate_frames) / static_cast<double>(std::max<std::int64_t>(rate_seconds, 1));
  }
};

// Throws if it cannot be opened.
VideoFacts probe(const VideoSource& source, const std::function<bool()>& should_stop = nullptr);

constexpr const char* kFfmpegAdvice =
    ", and video needs it: sudo apt-get install ffmpeg, brew install ffmpeg, or winget install Gyan.FFmpeg";

// Appends `text`, which holds nothing of the user's, split at its spaces.
void add_words(std::vector<std::string>& words, std::string_view text);
// 5.1 or later.
bool is_ffmpeg_recent();
// The option that keeps ffmpeg from dropping or repeating frames. Its name depends on the version.
const char* keep_every_frame();
// An output of nothing. ffmpeg starts an MPEG stream's clock with the tracks that are in use, and this uses both kinds.
std::string one_clock_for(int input);
}  // namespace dusknet
