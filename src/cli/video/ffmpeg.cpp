#include "cli/video/ffmpeg.h"

#include <algorithm>

#include "core/error.h"
#include "core/file.h"
#include "core/text.h"
#include "data/layout/folders.h"

namespace dusknet {
namespace {

bool is_camera(const std::string& word) { return word.starts_with("/dev/video") || word.starts_with("/dev/v4l/"); }
bool is_address(const std::string& word) {
  return word.find("://") != std::string::npos && !is_file(word) && !is_folder(word);
}

// The user and password, and every value after an '=', where cameras take theirs too.
std::vector<std::string_view> secrets_of(std::string_view address) {
  address.remove_prefix(address.find("://") + 3);
  std::vector<std::string_view> secrets;
  if (const size_t at = address.rfind('@'); at != std::string_view::npos) secrets.push_back(address.substr(0, at));
  for (const std::string_view part : split(address, "&")) {
    if (const size_t equals = part.find('='); equals != std::string_view::npos)
      secrets.push_back(part.substr(equals + 1));
  }
  return secrets;
}

std::string ask_ffprobe(std::vector<std::string> words) {
  words.insert(words.begin(), {"ffprobe", "-loglevel", "quiet", "-of", "default=noprint_wrappers=1:nokey=1"});
  Process probe(words, {.pipe_output = true, .advice = kFfmpegAdvice});
  std::string answer;
  for (char letter = 0; probe.read(&letter, 1);) answer += letter;
  std::erase(answer, '\r');
  return std::string(trimmed(answer));
}

}  // namespace

bool VideoSource::is_named_by(const std::string& word) {
  constexpr std::string_view kEndings[] = {".mp4", ".m4v", ".mov",  ".mkv", ".webm", ".avi",  ".wmv",   ".asf",
                                           ".flv", ".mpg", ".mpeg", ".ts",  ".mts",  ".m2ts", ".3gp",   ".ogv",
                                           ".mxf", ".y4m", ".h264", ".264", ".hevc", ".h265", ".mjpeg", ".mjpg",
                                           ".dav", ".nut", ".lrv",  ".vob", ".m2v"};
  return is_camera(word) || is_address(word) ||
         (std::ranges::count(kEndings, lower_extension(word)) > 0 && !is_folder(word));
}

VideoSource::VideoSource(std::string given)
    : word(std::move(given)),
      kind(is_camera(word)    ? Kind::camera
           : is_address(word) ? Kind::address
                              : Kind::file) {
  std::string hidden = word;
  for (const std::string_view secret : kind == Kind::address ? secrets_of(word) : std::vector<std::string_view>())
    hidden.replace(secret.data() - word.data(), secret.size(), secret.size(), '\0');
  for (size_t i = 0; i < hidden.size(); ++i)
    shown += hidden[i] != '\0' ? hidden.substr(i, 1) : hidden[i - 1] != '\0' ? "***" : "";
}

std::vector<std::string> VideoSource::input_words() const {
  if (kind == Kind::camera) return {"-f", "v4l2", "-i", word};
  // Over UDP, a busy computer loses packets and gets smeared frames.
  if (kind == Kind::address && word.starts_with("rtsp")) return {"-rtsp_flags", "prefer_tcp", "-i", word};
  return {"-i", kind == Kind::file ? "file:" + word : word};
}

std::string VideoSource::without_secrets(std::string message) const {
  if (kind != Kind::address) return message;
  const auto replace = [&](std::string_view old, std::string_view with) {
    for (size_t at = 0; !old.empty() && (at = message.find(old, at)) != std::string::npos; at += with.size())
      message.replace(at, old.size(), with);
  };
  replace(word, shown);
  // ffmpeg may have cut the address at a sign within the password. Shorter pieces would match its own words.
  for (const std::string_view secret : secrets_of(word)) {
    for (const std::string_view piece : split(secret, ":/@?#")) replace(piece.size() > 2 ? piece : "", "***");
  }
  return message;
}

void add_words(std::vector<std::string>& words, std::string_view text) {
  for (const std::string_view word : split(trimmed(text), " ")) words.emplace_back(word);
}

bool is_ffmpeg_recent() {
  // The first library listed is libavutil, which is 57.28 in FFmpeg 5.1.
  static const bool recent = [] {
    const std::string numbers = ask_ffprobe({"-show_entries", "library_version=version"});
    return parse_number(split(numbers, "\n")[0]) >= (57 << 16 | 28 << 8);
  }();
  return recent;
}

const char* keep_every_frame() { return is_ffmpeg_recent() ? "-fps_mode passthrough" : "-vsync passthrough"; }

std::string one_clock_for(int input) { return formatted("-map {0}:V:0 -map {0}:a:0? -c copy -t 0 -f null -", input); }

bool ends_early(const std::string& path, double frames_seen) {
  const std::string ending = lower_extension(path);
  if (ending == ".ts" || ending == ".mts" || ending == ".m2ts") {  // whose packets have one of three sizes
    const size_t bytes = InputFile(path).size();
    return bytes % 188 != 0 && bytes % 192 != 0 && bytes % 204 != 0;
  }
  constexpr int kSpareFrames = 3;  // an AVI's count includes the delay of reordered frames
  return ending == ".avi" && parse_number(ask_ffprobe({"-select_streams", "V:0", "-show_entries", "stream=nb_frames",
                                                       "-i", "file:" + path})) > frames_seen + kSpareFrames;
}

std::string video_comment(const std::string& path) {
  return ask_ffprobe({"-show_entries", "format_tags=comment", "-i", "file:" + path});
}

}  // namespace dusknet
