#include <algorithm>

#include "cli/console.h"
#include "cli/frames.h"
#include "cli/inputs.h"
#include "cli/model_arguments.h"
#include "cli/outputs.h"
#include "cli/platform/system.h"
#include "cli/video/video_run.h"
#include "cli/video/writer.h"
#include "core/file.h"
#include "core/platform/path.h"
#include "core/text.h"
#include "vision/drawing.h"

namespace dusknet {
namespace {

std::string output_path(const std::string& folder, const std::string& name) {
  const Path path = Path(folder) / name;
  make_folder(path.parent_path().string());
  return path.string();
}

void save_labels(const ImageResults& results, const std::string& path) {
  std::string lines;
  for (const Detection& object : results.objects) {
    const Box box = clipped(object.box);
    if (box.width > 0 && box.height > 0)
      lines += formatted("{} {:.6f} {:.6f} {:.6f} {:.6f}\n", object.class_id, box.x, box.y, box.width, box.height);
  }
  // It may hold someone's own labels.
  if (is_file(path) && !file_holds(path, lines))
    fail(ErrorKind::io, {path}, "already exists, and is left as it is; choose an empty folder for --save-labels");
  write_file(path, lines);
}

// As FOLDER/CLASS/STEM_N.jpg, where N is the track, or else counts the picture's objects.
void save_crops(const ImageResults& results, const Bitmap& picture, const std::string& folder,
                const std::string& stem) {
  for (size_t i = 0; i < results.objects.size(); ++i) {
    const PixelBox box = results.objects[i].box.in_pixels(picture.width, picture.height);
    const std::string name = file_name_for(results.names[results.objects[i].class_id]);
    if (box.width < 1 || box.height < 1) continue;
    const std::string path = output_path(
        folder, formatted("{}/{}_{}.jpg", name, stem, results.objects[i].track > 0 ? results.objects[i].track : i + 1));
    require_replaceable(path, Output::drawing);
    save_bitmap(cropped(picture, box), path, kCopied);
  }
}

// By name, or else by number.
std::vector<int> chosen_classes(const std::string& list, const OpenModel& model) {
  std::vector<int> chosen;
  for (const std::string_view piece : split(list, ",")) {
    const std::string word(trimmed(piece));
    const double number = std::ranges::count(model.names, word) == 0 ? parse_number(word).value_or(-1) : -1;
    const bool is_number =
        number >= 0 && number < static_cast<double>(model.names.size()) && number == std::trunc(number);
    try {
      chosen.push_back(is_number ? static_cast<int>(number) : model.class_id(word));
    } catch (const Error& error) {
      throw WrongUsage(formatted("--classes: {}", error.what()));
    }
  }
  return chosen;
}

Segment parse_line(const std::string& text) {
  std::vector<float> ends;
  for (const std::string_view word : split(text, ","))
    ends.push_back(static_cast<float>(
        Flags::Numbers{0, 1}.parse(std::string(trimmed(word)), "--count takes fractions of the picture")));
  if (ends.size() != 4 || (ends[0] == ends[2] && ends[1] == ends[3]))
    throw WrongUsage("--count takes a line's two ends, as in 0,0.5,1,0.5");
  return {.from = {.x = ends[0], .y = ends[1]}, .to = {.x = ends[2], .y = ends[3]}};
}

// The tracks and counts of one video, or of a series of images.
class Following {
 public:
  Following(float threshold, std::optional<Segment> line) : tracker_({.threshold = threshold}) {
    if (line) counter.emplace(CounterOptions{.lines = {*line}});
  }

  // Leaves only the objects that are in tracks.
  void follow(ImageResults& results) {
    const std::vector<Detection> seen(results.objects.begin(), results.objects.end());
    results.objects = tracker_.follow(seen, static_cast<int>(results.frame - std::exchange(frame_, results.frame)));
    if (!counter) return;
    counter->update(results.objects);
    results.counter = &*counter;
  }

  std::optional<Counter> counter;

 private:
  Tracker tracker_;
  std::int64_t frame_ = 0;
};

struct PredictCommand final : Command {
  ModelArguments model;
  PredictOptions options;
  std::optional<float> threshold;
  std::vector<std::string> paths;
  std::string draw, labels, crops, classes, count;
  bool json = false, jsonl = false, csv = false, track = false;
  int every = 1;

  std::optional<Segment> line;
  Engine* engine = nullptr;
  std::vector<std::string> names;
  std::unique_ptr<ResultWriter> writer;
  bool failed = false;

  void declare(Flags& flags) override {
    model.declare(flags);
    flags.on_number("--thresh", "Keep scores above this (default 0.25, or a run's own suggestion)", {0, 1},
                    [this](double given) { threshold = given; });
    declare_boxes(flags, options);
    flags.flag("--agnostic", options.agnostic, "Let a box suppress those of other classes too");
    flags.text("--classes", "A,B", classes, "Keep only these classes, by name or number");
    flags.number("--top", options.top, 1, 1 << 30, "Classes to show for a classifier");
    flags.text("--names", "FILE", model.names, "Class names, one on each line");
    flags.number("--every", every, 1, 1 << 20, "Run the network on one video frame in this many");
    flags.flag("--track", track, "Give each object a track_id that lasts from frame to frame");
    flags.text("--count", "X1,Y1,X2,Y2", count,
               "Count the tracks that cross this line, given in fractions of the picture");
    flags.flag("--json", json, "Print JSON");
    flags.flag("--jsonl", jsonl, "Print a line of JSON for each image or frame, at once");
    flags.flag("--csv", csv, "Print a row for each object");
    flags.text("--draw", "DIR", draw,
               "Write each image or video there with its results drawn on it; - sends video to standard output");
    flags.text("--crops", "DIR", crops, "Write each object there as a picture of its own");
    flags.text("--save-labels", "DIR", labels, "Write each image's detections there as a label file");
  }

  void read(Words& words) override {
    model.read(words, WeightsWord::required);
    while (paths.empty() || words.left() > 0) paths.push_back(words.take("INPUT"));
    if (json + jsonl + csv > 1) throw WrongUsage("give one of --json, --jsonl and --csv");
    if (!count.empty()) line = parse_line(count);
    track = track || line;
  }

  int run() override {
    const std::vector<Input> inputs = expand_inputs(paths, failed);
    OpenModel opened = model.open();
    engine = &opened.engine;
    names = opened.names;
    options.threshold = opened.threshold(threshold);
    const Blueprint& blueprint = engine->blueprint;
    if (!classes.empty()) options.classes = chosen_classes(classes, opened);
    if (!labels.empty() && !blueprint.is_detector())
      fail(ErrorKind::argument, {model.path}, "is a classifier, and --save-labels writes boxes");
    if ((track || !crops.empty()) && !blueprint.is_detector())
      fail(ErrorKind::argument, {model.path}, "is a classifier, and --track, --count and --crops need boxes");
    const bool to_player = draw == "-" && std::ranges::any_of(inputs, &Input::video);
    if (to_player && (json || jsonl || csv || inputs.size() > 1))
      throw WrongUsage("--draw - takes one video, and leaves no room on standard output for results");
    if (!labels.empty()) make_folder(labels);
    if (!draw.empty() && !to_player) check_drawings(draw, inputs);

    ResultFormat format = ResultFormat::text;
    if (json) format = ResultFormat::json;
    if (jsonl) format = ResultFormat::jsonl;
    if (csv) format = ResultFormat::csv;
    writer = std::make_unique<ResultWriter>(format, to_player ? [](std::string_view) {} : write_result);
    stop_gently_on_signals();
    Predictor predictor(engine->parameters);
    for (auto first = inputs.begin(); first != inputs.end() && !interrupted();) {
      const auto end = first->video ? first + 1 : std::ranges::find_if(first, inputs.end(), &Input::video);
      std::optional<Following> following;
      if (track) following.emplace(options.threshold, line);
      reporting_errors([&] {
        if (first->video) return predict_frames(predictor, *first, following);
        predict_images(predictor, {first, end}, first - inputs.begin(), following);
      });
      if (following && following->counter) show_counts(*following->counter, to_player);
      first = end;
    }
    writer->finish();
    return failed ? kFailed : 0;
  }

  void reporting_errors(const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      if (error.file().empty() || error.kind() == ErrorKind::argument) throw;  // not this input's fault
      report_error(error.what());
      failed = true;
    }
  }

  // Weak detections carry a track through partial occlusion.
  PredictOptions options_to_run() const {
    PredictOptions lowered = options;
    if (track) lowered.threshold = std::min(options.threshold, Tracker::kWeakestScore);
    return lowered;
  }

  void predict_images(Predictor& predictor, std::span<const Input> inputs, ptrdiff_t before,
                      std::optional<Following>& following) {
    ProgressBar bar("predicting");
    const int total = static_cast<int>(inputs.size());
    const auto load = [&](int image) { return predictor.load(inputs[image].path, options); };
    predict_each(predictor, engine->pool, total, options_to_run(), load, [&](const Prediction& prediction) {
      reporting_errors([&] {
        if (prediction.error) throw Error(*prediction.error);
        const Input& input = inputs[prediction.image];
        ImageResults results(input.path, before + prediction.image + 1, prediction, engine->blueprint, names);
        if (following) following->follow(results);
        writer->add(results);
        if (!draw.empty()) save_drawing(results, output_path(draw, input.drawing_name()));
        if (!labels.empty()) save_labels(results, output_path(labels, input.stem + ".txt"));
        if (!crops.empty() && !results.objects.empty())
          save_crops(results, with_8_bits(load_bitmap(input.path, 3)), crops, input.stem);
      });
      failed |= interrupted();
      return bar(prediction.image + 1, total) && !interrupted();
    });
  }

  void predict_frames(Predictor& predictor, const Input& input, std::optional<Following>& following) {
    const VideoRun run{VideoSource(input.path), options_to_run(), every, !draw.empty()};
    std::optional<VideoWriter> video;
    if (!draw.empty()) video.emplace(draw == "-" ? draw : output_path(draw, input.drawing_name()), run.source);
    std::optional<ImageResults> latest;  // a skipped frame shows the boxes of the one before
    const auto visit = [&](VideoFrame& frame, const Prediction* prediction, const VideoFacts& facts) {
      if (prediction != nullptr) {
        ImageResults& results =
            latest.emplace(run.source.shown, frame.number + 1, *prediction, engine->blueprint, names);
        results.time = frame.time;
        if (following) following->follow(results);
        writer->add(results);
        const std::string stem = formatted("{}_{:06}", input.stem, results.frame);
        if (!labels.empty()) save_labels(results, output_path(labels, stem + ".txt"));
        if (!crops.empty()) save_crops(results, *frame.picture, crops, stem);
      }
      if (!video) return;
      if (latest) draw_results(*latest, *frame.picture);
      video->write(frame, facts);
    };
    if (!predict_video(predictor, engine->pool, run, visit)) failed = true;
    if (video) video->finish();
  }

  void show_counts(const Counter& counter, bool to_player) const {
    std::string text = counter.crossings().empty() ? "crossed the line: nothing" : "crossed the line:";
    for (const std::string& item : count_lines(counter, names)) text += "\n  " + item;
    if (json || jsonl || csv || to_player) return note(text);
    write_result(text + '\n');
  }
};

}  // namespace

std::unique_ptr<Command> predict_command() { return std::make_unique<PredictCommand>(); }

}  // namespace dusknet
