// The frames cross as PPM pictures in IVF, the simplest container that gives each a time.

#include "fronts/cli/video/writer.h"

#include "engine/core/error.h"
#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "fronts/cli/console.h"
#include "fronts/cli/outputs.h"
#include "tools/data/layout/folders.h"

namespace dusknet {
namespace {

template <class... Numbers>
std::string little_endian(Numbers... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  return bytes;
}

}  // namespace

VideoWriter::~VideoWriter() {
  try {
    finish();
  } catch (const std::exception&) {
    // The error that cut the run short is the one to report.
  }
}

VideoWriter::VideoWriter(std::string path, VideoSource source) : path_(std::move(path)), source_(std::move(source)) {
  if (path_ == "-") return;
  const std::string ending = lower_extension(path_);
  if (ending != ".mp4" && ending != ".avi" && ending != ".mkv" && ending != ".mov")
    fail(ErrorKind::argument, {path_}, "the video is H.264, so end its name with .mp4, .mkv, .mov or .avi");
  container_ = ending == ".mkv" ? "matroska" : ending.substr(1);
  std::vector<std::string> trial;
  add_words(trial, "ffmpeg -nostdin -loglevel quiet -f lavfi -i color=s=16x16:d=0.04 -c:v libx264 -f null -");
  if (Process(trial, {.on_message = [](const std::string&) {}, .advice = kFfmpegAdvice}).wait() != 0)
    fail(ErrorKind::argument, {path_},
         "needs an ffmpeg with libx264, which this one lacks. Debian's, Homebrew's and Gyan's have it, and Fedora's "
         "from RPM Fusion; or use --draw - with a player");
  partial_ = behind_links(path_) + ".dusknet-partial";
  open_file(partial_, "wb");  // so that a folder that cannot be written is found before the work
  std::remove(partial_.c_str());
}

std::vector<std::string> VideoWriter::output_words(const std::string& file) const {
  std::vector<std::string> words{"-metadata", formatted("comment={}", kDrawn)};
  // A recording is written in fragments of a second, so whatever has reached the disk plays.
  add_words(words, recording_ ? "-movflags +empty_moov+default_base_moof -frag_duration 1000000 -flush_packets 1"
                              : "-movflags +faststart");
  add_words(words, "-map_metadata -1 -map_chapters -1 -f " + container_);
  words.push_back("file:" + file);
  return words;
}

// Afterwards, when the length is known. If it fails, the silent video is still whole.
void VideoWriter::add_sound() {
  const double seconds = static_cast<double>(last_tick_ + ticks_per_frame_) / static_cast<double>(ticks_per_second_);
  const std::string both = partial_ + "2";
  std::vector<std::string> words{"ffmpeg", "-nostdin", "-loglevel", "error", "-y", "-i", "file:" + partial_};
  add_words(words, formatted("-itsoffset {:.6f}", -first_time_));
  std::ranges::move(source_.input_words(), std::back_inserter(words));
  add_words(
      words,
      formatted("-map 0:v -map 1:a:0 -c:v copy -c:a aac -b:a 160k -af aresample=async=1:first_pts=0,atrim=end={:.6f}",
                seconds));
  std::ranges::move(output_words(both), std::back_inserter(words));
  add_words(words, one_clock_for(1));
  std::string fault;
  const auto hear = [&](const std::string& line) { fault = fault.empty() ? line : fault; };
  if (Process(words, {.on_message = hear}).wait() == 0) return std::filesystem::rename(Path(both), Path(partial_));
  std::remove(both.c_str());
  warn(located({path_}, formatted("has no sound ({})", fault)));
}

void VideoWriter::start(const VideoFrame& first, const VideoFacts& facts) {
  // A whole number of ticks to a frame keeps a steady rate exact, and ten thousand a second follow an unsteady one.
  const bool known = facts.rate_frames > 0 && facts.rate_seconds > 0;
  const std::int64_t frames = known ? facts.rate_frames : 25, finer = divide_up<std::int64_t>(10000, frames);
  ticks_per_second_ = frames * finer;
  ticks_per_frame_ = (known ? facts.rate_seconds : 1) * finer;
  first_time_ = first.time;

  std::vector<std::string> words;
  add_words(words, "ffmpeg -nostdin -loglevel error -y -probesize 32 -f ivf -c:v ppm -i pipe:0");
  if (path_ == "-") {
    add_words(words,
              formatted("{} -enc_time_base 1/{} -c:v rawvideo -f nut pipe:1", keep_every_frame(), ticks_per_second_));
  } else {
    // Browsers play only 4:2:0, whose sides are even. From FFmpeg 7.1, the frames' own colour tags win over the
    // options.
    add_words(
        words,
        formatted("-vf pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709,format=yuv420p,setsar={}:max=65535,"
                  "setparams=color_primaries=bt709:color_trc=bt709 "
                  "-colorspace bt709 -color_primaries bt709 -color_trc bt709 {} -enc_time_base 1/{} "
                  "-c:v libx264 -preset veryfast -crf 20 ",
                  facts.pixel_aspect, keep_every_frame(), ticks_per_second_));
    // IVF has no durations, and without one the last frame would not count in the rate.
    if (is_ffmpeg_recent())
      add_words(words,
                formatted("-bsf:v setts=pts=PTS:dts=DTS:duration={}/({}*TB)", ticks_per_frame_, ticks_per_second_));
    sound_ = facts.sound && !facts.live;
    recording_ = facts.live;
    if (recording_) add_words(words, "-tune zerolatency");
    if (recording_) partial_ = behind_links(path_);
    if (recording_ && is_file(path_)) move_aside(path_);
    std::ranges::move(output_words(partial_), std::back_inserter(words));
  }
  const auto hear = [this](const std::string& line) { fault_ = fault_.empty() ? line : fault_; };
  ffmpeg_ =
      std::make_unique<Process>(words, ProcessSetup{.pipe_input = true, .on_message = hear, .advice = kFfmpegAdvice});
  using Short = std::uint16_t;
  const std::string header =
      "DKIF" + little_endian(Short{0}, Short{32}) + "PPM " +
      little_endian(static_cast<Short>(first.picture->width), static_cast<Short>(first.picture->height),
                    static_cast<std::uint32_t>(ticks_per_second_), std::uint32_t{1}, std::uint64_t{0});
  ffmpeg_->write(header.data(), header.size());
}

void VideoWriter::write(const VideoFrame& frame, const VideoFacts& facts) {
  if (!ffmpeg_) start(frame, facts);
  std::int64_t tick = std::llround((frame.time - first_time_) * static_cast<double>(ticks_per_second_));
  // Matroska rounds times to milliseconds.
  const std::int64_t nearest = (tick + ticks_per_frame_ / 2) / ticks_per_frame_ * ticks_per_frame_;
  if (1000 * std::abs(tick - nearest) <= ticks_per_second_) tick = nearest;
  last_tick_ = std::max(tick, last_tick_ + 1);
  const Bitmap& picture = *frame.picture;
  const std::string ppm = formatted("P6\n{} {}\n255\n", picture.width, picture.height);
  const std::string header =
      little_endian(static_cast<std::uint32_t>(ppm.size() + picture.bytes.size()), last_tick_) + ppm;
  if (ffmpeg_->write(header.data(), header.size()) && ffmpeg_->write(picture.bytes.data(), picture.bytes.size()))
    return;
  finish();
  fail(ErrorKind::io, {path_}, "cannot be written: ffmpeg stopped");
}

void VideoWriter::finish() {
  if (!ffmpeg_) return;
  const int status = std::exchange(ffmpeg_, nullptr)->wait();
  if (status == 0 && sound_) add_sound();
  if (status == 0 && !partial_.empty() && !recording_)
    std::filesystem::rename(Path(partial_), Path(behind_links(path_)));
  if (status == 0) return;
  if (!recording_) std::remove(partial_.c_str());
  fail(ErrorKind::io, {path_ == "-" ? "standard output" : path_}, "cannot be written{}: {}",
       recording_ ? " any further" : "", fault_);
}

}  // namespace dusknet
