// Darknet's spelling of the command line, translated onto our commands.

#include <algorithm>
#include <map>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "fronts/cli/console.h"
#include "fronts/cli/darknet/darknet.h"
#include "fronts/cli/jobs.h"
#include "fronts/cli/video/ffmpeg.h"
#include "tools/data/layout/darknet_data.h"

namespace dusknet {
namespace {

// Flags are single-dash words anywhere on the line.
class DarknetLine {
 public:
  explicit DarknetLine(const std::vector<std::string>& words) {
    constexpr std::string_view kValued[] = {
        "-thresh",    "-out",       "-iou_thresh",     "-points",          "-i",
        "-gpus",      "-t",         "-mAP_epochs",     "-num_of_clusters", "-width",
        "-height",    "-threads",   "-seed",           "-out_filename",    "-json_file_output",
        "-c",         "-prefix",    "-time_limit_sec", "-avgframes",       "-s",
        "-json_port", "-mjpeg_port"};
    constexpr std::string_view kPlain[] = {"-ext_output", "-dont_show", "-letter_box", "-map",
                                           "-topk",       "-clear",     "-nogpu",      "-show"};
    for (auto word = words.begin(); word != words.end(); ++word) {
      const std::string name = word->starts_with("--") ? word->substr(1) : *word;
      if (!name.starts_with('-') || (VideoSource::is_named_by(*word) && is_file(*word))) {
        positional.push_back(*word);
      } else if (std::ranges::count(kPlain, name) > 0) {
        flags_[name];
      } else if (std::ranges::count(kValued, name) > 0 && word + 1 != words.end()) {
        flags_[name] = *++word;
      } else if (unknown.empty()) {
        unknown = *word;
      }
    }
  }

  bool has(const std::string& flag) const { return flags_.contains(flag); }
  std::string text(const std::string& flag) const { return has(flag) ? flags_.at(flag) : ""; }
  template <class T>
  T number(const std::string& flag, T fallback, T least, T most) const {
    const std::optional<double> value = has(flag) ? parse_number(text(flag)) : fallback;
    if (has(flag) && (!value || *value < least || *value > most))
      throw WrongUsage(formatted("{} takes a number from {} to {}, not '{}'", flag, least, most, text(flag)));
    return static_cast<T>(value.value_or(0));
  }

  std::vector<std::string> positional;
  std::string unknown;

 private:
  std::map<std::string, std::string> flags_;
};

DataFile quiet_data_file(const std::string& path) { return read_data_file(path, ignore_warning); }

std::string names_of(const DataFile& data) {
  Findings findings;
  return data_path(data, data.find("names") != nullptr ? "names" : "labels", findings);
}

int train_as_darknet(const DarknetLine& words, RunRequest request, DetectionRules rules) {
  const DataFile data = quiet_data_file(request.data);
  const std::string name = Path(request.cfg).filename();
  const int steps = Blueprint::load(request.cfg).training().schedule.max_batches;
  const int keep_every =
      data_number(data, "saveweights", steps < 10000 || words.positional[0] == "classifier" ? 1000 : 10000);
  request.out = backup_folder(data);
  request.save_every = data_number(data, "savelast", 100);
  request.seed = words.number("-seed", 0, 0, 1 << 30);
  request.darknet = {.naming = {.prefix = name.substr(0, name.find('.')) + "_", .keep_every = keep_every},
                     .clear = words.has("-clear"),
                     .validate = words.has("-map") || words.has("-topk"),
                     .rules = rules};
  return train_on_console(request);
}

void choose_device(const DarknetLine& words, Options& options) {
  if (const std::string list = words.text("-gpus"); list.find(',') != std::string::npos) {
    throw WrongUsage(
        formatted("several GPUs train as several processes. After 'make CUDA=1 MPI=1', run:\n"
                  "  CUDA_VISIBLE_DEVICES={} mpirun -n {} dusknet train CFG DATA --device cuda",
                  list, split(list, ",").size()));
  }
  const int gpu = words.number("-gpus", words.number("-i", -1, -1, 1023), 0, 1023);
  if (gpu < 0 || words.has("-nogpu")) return;
  if (!built_with_cuda())
    return note("this build has no CUDA backend, so the CPU is used");  // as in Darknet's CPU build
  options.device = formatted("cuda:{}", gpu);
}

int demo(const DarknetLine& words, DarknetPredict predict) {
  constexpr const char* kWatch = "dusknet predict CFG WEIGHTS VIDEO --draw - | ffplay -";
  if (words.has("-json_port") || words.has("-mjpeg_port"))
    throw WrongUsage(formatted(
        "dusknet opens no port. For results as they come, pipe 'dusknet predict --jsonl'; to watch, run:\n  {}",
        kWatch));
  if (!words.has("-dont_show") && !words.has("-prefix"))
    note(formatted("dusknet opens no window. To watch, run:\n  {}", kWatch));
  const int camera = words.number("-c", 0, 0, 255);
  if (predict.image.empty()) predict.image = formatted("/dev/video{}", camera);
  return darknet_demo({.predict = predict,
                       .camera = camera,
                       .video = words.text("-out_filename"),
                       .prefix = words.text("-prefix"),
                       .most_seconds = words.number("-time_limit_sec", 0.0, 0.0, 1e9)});
}

// `detect CFG WEIGHTS` is `detector test cfg/coco.data CFG WEIGHTS`.
int run_words(const DarknetLine& words) {
  ModelArguments model;
  model.options.lenient = true;
  choose_device(words, model.options);
  const bool is_detect = words.positional[0] == "detect";
  std::vector<std::string> rest(words.positional.begin() + 1, words.positional.end());
  if (is_detect) rest.insert(rest.begin(), {"test", "cfg/coco.data"});
  const std::string command =
      formatted("{} {}", is_detect ? "detector" : words.positional[0], rest.empty() ? "" : rest[0]);
  const std::map<std::string, std::pair<size_t, const char*>> usages{
      {"detector test", {4, "DATA CFG WEIGHTS [IMAGE]"}},
      {"detector demo", {4, "DATA CFG WEIGHTS [VIDEO]"}},
      {"detector valid", {4, "DATA CFG WEIGHTS"}},
      {"detector map", {4, "DATA CFG WEIGHTS"}},
      {"detector train", {3, "DATA CFG [WEIGHTS]"}},
      {"classifier predict", {4, "DATA CFG WEIGHTS [IMAGE]"}},
      {"classifier valid", {4, "DATA CFG WEIGHTS"}},
      {"classifier train", {3, "DATA CFG [WEIGHTS]"}},
      {"detector calc_anchors", {2, "DATA -num_of_clusters N -width W -height H"}}};
  const auto usage = usages.find(command);
  if (usage == usages.end() || rest.size() < usage->second.first || rest.size() > 5 || !words.unknown.empty()) {
    std::string lines =
        words.unknown.empty()
            ? "usage:"
            : formatted("'{}' is not a flag that dusknet knows, or lacks its value. Usage:", words.unknown);
    for (const auto& [name, form] : usages) lines += formatted("\n  dusknet {} {}", name, form.second);
    throw WrongUsage(lines + "\n  dusknet detect CFG WEIGHTS [IMAGE]");
  }
  rest.resize(5);

  const std::string &verb = rest[0], &data = rest[1];
  model.options.threads = words.number("-threads", 0, 1, kMaxThreads);
  model.path = rest[2];
  model.weights = rest[3];
  model.task = TaskKind::classify;
  PredictOptions options{{.threshold = words.number("-thresh", is_detect ? 0.24F : 0.25F, 0.0F, 1.0F)}};
  if (words.has("-letter_box")) options.letterbox = true;
  const DetectionRules rules{.darknet_iou = words.number("-iou_thresh", 0.5F, 0.0F, 1.0F),
                             .darknet_points = words.number("-points", 0, 0, 10000),
                             .score_threshold = options.least_score()};

  if (verb == "train")
    return train_as_darknet(words, {{.weights = model.weights}, model.options, data, model.path}, rules);
  model.options.precision = "float32";  // for Darknet's own digits
  if (verb == "calc_anchors") {
    const Size size{words.number("-width", 0, 1, kMaxSide), words.number("-height", 0, 1, kMaxSide)};
    if (size.width == 0 || size.height == 0) throw WrongUsage("calc_anchors needs -width and -height");
    return darknet_anchors(data, size, words.number("-num_of_clusters", 5, 1, 1024));
  }
  if (!is_detect || is_file(data)) {
    const DataFile keys = quiet_data_file(data);
    model.options.names = names_of(keys);
    options.top = words.number("-t", data_number(keys, "top", 1), 1, 1 << 30);
  } else if (is_file("data/coco.names")) {
    model.options.names = "data/coco.names";
  }
  if (command == "detector valid") return darknet_valid(model, data, words.text("-out"));
  const DarknetPredict predict{.model = model,
                               .options = options,
                               .image = rest[4],
                               .json = words.text(verb == "demo" ? "-json_file_output" : "-out"),
                               .extended = words.has("-ext_output")};
  if (verb == "demo") return demo(words, predict);
  if (verb != "map" && verb != "valid") return darknet_predict(predict);
  return darknet_evaluate(
      model, {{.threshold = options.threshold, .min_score = /*as Darknet's*/ 0.005F, .letterbox = options.letterbox},
              data,
              rules,
              options.top});
}

}  // namespace

std::optional<int> run_darknet_spelling(const std::vector<std::string>& line) {
  const DarknetLine words(line);
  const std::string first = words.positional.empty() ? "" : words.positional[0];
  const bool is_ours = first != "detect" && first != "detector" && first != "classifier";
  if (is_ours && words.text("-gpus").find(',') == std::string::npos) return std::nullopt;
  return run_words(words);
}

}  // namespace dusknet
