#include "fronts/cli/video/ffmpeg.h"

#include <algorithm>

#include "engine/core/error.h"
#include "engine/core/file.h"
#include "engine/core/stopwatch.h"
#include "engine/core/text.h"
#include "fronts/cli/addresses.h"
#include "tools/data/layout/folders.h"
#include "tools/formats/json.h"

namespace dusknet {
namespace {

bool is_camera(const std::string& word) { return word.starts_with("/dev/video") || word.starts_with("/dev/v4l/"); }
bool is_address(const std::string& word) {
  return word.find("://") != std::string::npos && !is_file(word) && !is_folder(word);
}

Json ask_ffprobe(std::vector<std::string> words, const std::function<bool()>& should_stop = nullptr) {
  words.insert(words.begin(), {"ffprobe", "-loglevel", "quiet", "-of", "json", "-show_error"});
  Process probe(words, {.pipe_output = true, .on_message = [](const std::string&) {}, .advice = kFfmpegAdvice});
  std::string answer;
  std::thread reader([&] {
    for (char letter = 0; probe.read(&letter, 1);) answer += letter;
  });
  probe.wait(should_stop);
  reader.join();
  const Json json = Json::parse(answer, nullptr, /*allow_exceptions=*/false);
  return json.is_object() ? json : Json{{"error", {{"string", "no answer came"}}}};
}

std::string text_at(const Json& json, const char* path) { return json.value(Json::json_pointer(path), ""); }

// ffprobe writes numbers as text: "1.5", "30000/1001" or "00:01:02.5". Any other is 0.
double number_at(const Json& json, const char* path) {
  const std::string text = text_at(json, path);
  if (const auto parts = split(text, "/"); parts.size() == 2)
    return parse_number(parts[0]).value_or(0) / std::max(parse_number(parts[1]).value_or(1), 1.0);
  double number = 0;
  for (const std::string_view part : split(text, ":")) number = 60 * number + parse_number(part).value_or(0);
  return number;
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

VideoSource::VideoSource(std::string given) : word(std::move(given)), kind(Kind::file), shown(without_secrets(word)) {
  if (is_camera(word)) kind = Kind::camera;
  if (is_address(word)) kind = Kind::address;
  if (kind == Kind::address) require_clear_host(word);
}

std::vector<std::string> VideoSource::input_words() const {
  if (kind == Kind::camera) return {"-f", "v4l2", "-i", word};
  // Over UDP, a busy computer loses packets and gets smeared frames.
  if (kind == Kind::address && word.starts_with("rtsp")) return {"-rtsp_flags", "prefer_tcp", "-i", word};
  return {"-i", kind == Kind::file ? "file:" + word : word};
}

VideoFacts probe(const VideoSource& source, const std::function<bool()>& should_stop) {
  constexpr double kMostSeconds = 60;
  if (source.kind == VideoSource::Kind::camera) return {.live = true};
  const bool remote = source.kind == VideoSource::Kind::address;
  std::vector<std::string> words = source.input_words();
  add_words(words, remote ? "-show_format -show_streams -analyzeduration 500000" : "-show_format -show_streams");
  const Stopwatch clock;
  const Json json =
      ask_ffprobe(words, [&] { return (should_stop && should_stop()) || (remote && clock.seconds() > kMostSeconds); });
  if (json.contains("error"))
    fail(ErrorKind::image, {source.shown}, "gives no video ({})", text_at(json, "/error/string"));

  VideoFacts facts{.seconds = number_at(json, "/format/duration"),
                   .container = std::string(split(text_at(json, "/format/format_name") + ",", ",")[0]),
                   .comment = text_at(json, "/format/tags/comment") + text_at(json, "/format/tags/COMMENT")};
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, facts.container) > 0;
  };
  facts.bursts = is({"hls", "dash"});
  facts.untimed = is({"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc"});
  facts.live = remote && facts.seconds == 0 && (facts.bursts || facts.untimed || number_at(json, "/format/size") == 0);
  const Json streams = json.value("streams", Json::array());
  const auto first_of = [&](std::string_view type) {
    const auto found = std::ranges::find_if(streams, [&](const Json& stream) {
      return text_at(stream, "/codec_type") == type &&
             stream.value(Json::json_pointer("/disposition/attached_pic"), 0) == 0;
    });
    return found != streams.end() ? *found : Json::object();
  };
  const Json video = first_of("video"), audio = first_of("audio");
  facts.sound = number_at(audio, "/sample_rate") > 0 && audio.value("channels", 0) > 0;
  // Players take such a video for BT.709, and ffmpeg for BT.601.
  facts.untagged_hd =
      video.value("color_space", "unknown") == "unknown" && video.value("pix_fmt", "").starts_with("yuv") &&
      video.value("width", 0) * video.value("height", 0) > 1024 * 576 && video.value("codec_name", "") != "mjpeg";
  const double length = number_at(video, "/duration"), rate = number_at(video, "/avg_frame_rate");
  const double start = number_at(json, "/format/start_time");
  // An MP4 that is still being made has the length of its first fragment, and no count of frames.
  if (remote && is({"mov"}) && number_at(json, "/format/size") + number_at(video, "/nb_frames") == 0) facts.live = true;
  if (facts.live) facts.seconds = 0;
  if (is({"mov"})) facts.stated_end = number_at(video, "/start_time") + length - start;
  if (is({"mov"})) facts.stated_frames = std::min(number_at(video, "/nb_frames"), length * rate);
  if (is({"avi"}) && rate > 0) facts.stated_end = number_at(video, "/nb_frames") / rate;
  if (is({"matroska", "flv", "asf"})) facts.stated_end = facts.seconds - start;
  if (const double tagged = number_at(video, "/tags/DURATION"); is({"matroska"}) && tagged > 0)
    facts.stated_end = tagged - start;
  return facts;
}

void add_words(std::vector<std::string>& words, std::string_view text) {
  for (const std::string_view word : split(trimmed(text), " ")) words.emplace_back(word);
}

bool is_ffmpeg_recent() {
  // The first library listed is libavutil, which is 57.28 in FFmpeg 5.1.
  static const bool recent = ask_ffprobe({"-show_entries", "library_version=version"})
                                 .value(Json::json_pointer("/library_versions/0/version"), 0) >= (57 << 16 | 28 << 8);
  return recent;
}

const char* keep_every_frame() { return is_ffmpeg_recent() ? "-fps_mode passthrough" : "-vsync passthrough"; }

std::string one_clock_for(int input) { return formatted("-map {0}:V:0 -map {0}:a:0? -c copy -t 0 -f null -", input); }

}  // namespace dusknet
