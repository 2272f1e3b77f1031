// Pixels come through one pipe as PPM pictures. Their times come through the other, from the showinfo filter's log.

#include "fronts/cli/video/reader.h"

#include <algorithm>

#include "engine/core/file.h"
#include "engine/core/text.h"
#include "fronts/cli/console.h"

namespace dusknet {
namespace {

using namespace std::chrono_literals;

// The word after `label`.
std::string_view word_after(std::string_view line, std::string_view label) {
  const size_t at = line.find(label);
  return at == std::string_view::npos ? "" : split(trimmed(line.substr(at + label.size())), " ,")[0];
}

// The header is "P6\nWIDTH HEIGHT\n255\n".
std::shared_ptr<Bitmap> read_picture(Process& ffmpeg) {
  std::string header;
  for (char letter = 0; std::ranges::count(header, '\n') < 3; header += letter) {
    if (!ffmpeg.read(&letter, 1)) return nullptr;
  }
  const std::vector<std::string_view> words = split(header, " \n");
  const auto side = [&](int i) { return static_cast<int>(parse_number(words.at(i)).value_or(0)); };
  auto picture = std::make_shared<Bitmap>(Bitmap{side(1), side(2), 3});
  picture->bytes.resize(picture->row_bytes() * picture->height);
  return ffmpeg.read(picture->bytes.data(), picture->bytes.size()) ? picture : nullptr;
}

}  // namespace

VideoReader::VideoReader(VideoSource source, VideoFacts facts, ReadOptions options)
    : source_(std::move(source)), options_(options), facts_(std::move(facts)) {
  connect();
}

VideoReader::~VideoReader() { disconnect(); }

void VideoReader::connect() {
  std::vector<std::string> words;
  add_words(words, "ffmpeg -nostdin -nostats -hide_banner -loglevel repeat+level+info");
  std::ranges::move(source_.input_words(), std::back_inserter(words));
  // Once the time is logged in microseconds, it becomes the frame's number, so that the muxer takes any stream. The
  // first showinfo counts the frames, since select counts afresh where the size changes.
  add_words(
      words,
      formatted("-map 0:V:0 -vf "
                "showinfo@all=checksum=0,select=not(mod(n\\,{})),settb=AVTB,showinfo@kept=checksum=0,setpts=N/TB{} {} "
                "-pix_fmt rgb24 -c:v ppm -threads 1 -f image2pipe pipe:1",
                options_.every, facts_.untagged_hd ? ",scale=in_color_matrix=bt709" : "", keep_every_frame()));
  if (facts_.sound && !facts_.live) add_words(words, one_clock_for(0));
  ended_ = closing_ = false;
  fresh_ = true;
  since_first_.reset();
  fault_.clear();
  complaint_.clear();
  announced_.clear();
  ffmpeg_ = std::make_unique<Process>(words, ProcessSetup{.pipe_output = true,
                                                          .on_message = [this](const std::string& line) { hear(line); },
                                                          .advice = kFfmpegAdvice});
  receiver_ = std::thread([this] { receive_frames(); });
}

void VideoReader::disconnect() {
  if (!receiver_.joinable()) return;
  std::unique_lock lock(mutex_);
  closing_ = true;
  if (!ended_) ffmpeg_->kill();
  lock.unlock();
  changed_.notify_all();
  receiver_.join();
  if (ffmpeg_->wait() != 0 && fault_.empty()) fault_ = complaint_.empty() ? "ffmpeg stopped" : complaint_;
}

// A line is "[level] text", or "[part @ address] [level] text".
void VideoReader::hear(const std::string& line) {
  const std::lock_guard lock(mutex_);
  const auto has = [&](std::string_view part) { return line.find(part) != std::string::npos; };
  if (line.starts_with("[info] ")) return;
  if (const auto rate = split(word_after(line, "frame_rate:"), "/");
      has("config in") && has("all @") && rate.size() == 2) {
    facts_.rate_frames = std::llround(parse_number(rate[0]).value_or(0));
    facts_.rate_seconds = std::llround(parse_number(rate[1]).value_or(1));
  }
  if (has(" pts_time:") && has("all @")) ++decoded_;
  if (has(" pts_time:") && has("kept @")) {
    announced_.push_back({nullptr, decoded_ - 1, parse_number(word_after(line, " pts:")).value_or(0) / 1e6});
    if (const std::string_view aspect = word_after(line, " sar:"); !aspect.empty()) facts_.pixel_aspect = aspect;
    changed_.notify_all();
  }
  if (line.starts_with("[http") && has("[error] ") && !closing_ && !facts_.bursts) fault_ = "the connection broke";
  if (!complaint_.empty() || line.starts_with("[image2pipe") || line.starts_with("[null")) return;
  for (const std::string_view level : {"[fatal] ", "[error] "}) {
    if (has(level)) complaint_ = line.substr(line.find(level) + level.size());
  }
}

// A server may answer a new connection with what it has sent before, in a rush. Later, the same frame is a still scene.
bool VideoReader::is_replay(const VideoFrame& frame) {
  constexpr ptrdiff_t kKept = 10000;
  const std::vector<std::uint8_t>& bytes = frame.picture->bytes;
  const size_t hash = std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  constexpr double kRushSeconds = 2;
  if (!since_first_) since_first_.emplace();
  if (fresh_ && since_first_->seconds() < kRushSeconds && std::ranges::count(hashes_, hash) > 0) return true;
  hashes_.push_back(hash);
  if (std::ssize(hashes_) > 3 * kKept) hashes_.erase(hashes_.begin() + kKept, hashes_.end() - kKept);
  return false;
}

void VideoReader::receive_frames() {
  constexpr size_t kMostWaitingBytes = 64 << 20;
  // A burst's frames wait their turn, unless the work has lagged behind them since the source last kept it waiting.
  constexpr double kMostLag = 2, kIdleSeconds = 0.5;
  double lag = 0;
  std::unique_lock lock(mutex_, std::defer_lock);
  try {
    for (Stopwatch idle; std::shared_ptr<Bitmap> picture = read_picture(*ffmpeg_); idle = {}) {
      lock.lock();
      if (idle.seconds() > kIdleSeconds) lag = 0;
      const size_t most = clamped<size_t>(kMostWaitingBytes / picture->bytes.size(), 1, options_.most_waiting);
      const bool keeps_all = !facts_.live || (facts_.bursts && lag < kMostLag);
      changed_.wait(lock, [&] { return closing_ || !keeps_all || frames_.size() < (facts_.live ? 1 : most); });
      changed_.wait_for(lock, 5s, [&] { return closing_ || !announced_.empty(); });
      if (closing_) break;
      if (announced_.empty()) throw std::runtime_error("this ffmpeg does not report the frames' times");
      VideoFrame frame{std::move(picture), announced_.front().number, announced_.front().time};
      announced_.pop_front();
      if (facts_.live && is_replay(frame)) {
        fault_ = "it sent old frames again";
        lock.unlock();
        continue;
      }
      // A new connection's clock starts again, and ours goes on.
      if ((std::exchange(fresh_, false) || (facts_.live && facts_.untimed)) && received_ > 0)
        time_offset_ = last_time_ + since_frame_.seconds() - frame.time;
      frame.time += time_offset_;
      lag = std::max(lag + idle.seconds() - (frame.time - last_time_), 0.0);
      if (received_ > 0) last_gap_ = frame.time - last_time_;
      longest_gap_ = std::max(longest_gap_, last_gap_);
      last_time_ = frame.time;
      since_frame_ = {};
      ++received_;
      if (facts_.live) {
        dropped_ += std::ssize(std::exchange(frames_, {}));
        fault_.clear();
        complaint_.clear();  // a stream that is joined midway begins with some
      }
      frames_.push_back(std::move(frame));
      lock.unlock();
      changed_.notify_all();
    }
  } catch (const std::exception& error) {
    if (!lock) lock.lock();
    fault_ = error.what();
    ffmpeg_->kill();
  }
  if (!lock) lock.lock();
  ended_ = true;
  changed_.notify_all();
}

std::vector<VideoFrame> VideoReader::take(const std::function<bool()>& should_stop) {
  do {
    std::unique_lock lock(mutex_);
    // The first frame waits for a key frame, and a burst for its segment.
    constexpr double kFirstSeconds = 60, kSilentSeconds = 10;
    const Stopwatch waiting;
    while (frames_.empty() && !ended_ && !should_stop()) {
      if (source_.kind != VideoSource::Kind::file &&
          waiting.seconds() > (fresh_ || facts_.bursts ? kFirstSeconds : kSilentSeconds) + options_.every * 0.2) {
        fault_ = formatted("no frame came for {:.0f} seconds", waiting.seconds());
        break;
      }
      changed_.wait_for(lock, 50ms);
    }
    if (should_stop()) return {};
    if (frames_.empty()) continue;
    failures_ = 0;
    std::vector<VideoFrame> ready(frames_.begin(), frames_.end());
    frames_.clear();
    changed_.notify_all();
    return ready;
  } while (reconnect(should_stop));
  return {};
}

// Sound files draw errors from ffmpeg too, so what counts is whether the frames that the header states have come.
void VideoReader::require_whole() const {
  constexpr double kSpareFrames = 4, kLeadingFrames = 16;  // a trimmed file may begin with some that cannot be decoded
  const double slack = std::max((kSpareFrames + options_.every) / std::max(facts_.rate(), 1.0), 2 * last_gap_);
  std::string cause = fault_;
  if (cause.empty() && last_time_ + slack < facts_.stated_end && (!complaint_.empty() || facts_.container == "avi"))
    cause = "it ends early";
  if (cause.empty() && !complaint_.empty() && static_cast<double>(decoded_) + kLeadingFrames < facts_.stated_frames)
    cause = "frames are missing";
  constexpr double kLeastHole = 0.5;  // seconds
  const double usual_gap = last_time_ / static_cast<double>(received_);
  if (cause.empty() && (!complaint_.empty() || facts_.bursts) && longest_gap_ > std::max(kLeastHole, 3 * usual_gap))
    cause = "frames are missing";
  if (facts_.container == "mpegts" &&
      source_.kind == VideoSource::Kind::file) {  // whose packets have one of three sizes
    const size_t bytes = InputFile(source_.word).size();
    if (bytes % 188 != 0 && bytes % 192 != 0 && bytes % 204 != 0) cause = "it ends early";
  }
  if (!cause.empty())
    fail(ErrorKind::image, {source_.shown}, "is cut short or damaged ({}); it gave frames up to {:.2f} s", cause,
         last_time_);
  if (!complaint_.empty())
    note(located({source_.shown}, formatted("was read to its end, though ffmpeg said: {}", complaint_)));
}

bool VideoReader::reconnect(const std::function<bool()>& should_stop) {
  constexpr double kLongestPause = 30;
  disconnect();
  const Place place{source_.shown};
  if (received_ == 0)
    fail(ErrorKind::image, place, "gives no video ({})", fault_.empty() ? "it has no frames" : fault_);
  if (!facts_.live) require_whole();
  if (!facts_.live) return false;
  const std::string cause = fault_.empty() ? "it ended" : fault_;
  if (failures_++ == options_.retries)
    fail(ErrorKind::io, place, "is lost ({}), and {} tries to reconnect failed", cause, options_.retries);
  const double seconds = std::min(std::exp2(std::min(failures_, 10) - 2), kLongestPause);
  warn(located(place, formatted("is lost ({}); reconnecting in {:g} s", cause, seconds)));
  for (const Stopwatch pause; pause.seconds() < seconds; std::this_thread::sleep_for(20ms)) {
    if (should_stop()) return false;
  }
  // A playlist that has been closed has a length, and would start again.
  try {
    if (facts_.bursts && fault_.empty() && !probe(source_, should_stop).live) return false;
  } catch (const Error&) {
    // The next try reports it.
  }
  connect();
  return true;
}

std::int64_t VideoReader::dropped() {
  const std::lock_guard lock(mutex_);
  return dropped_;
}

VideoFacts VideoReader::facts() {
  const std::lock_guard lock(mutex_);
  return facts_;
}

}  // namespace dusknet
