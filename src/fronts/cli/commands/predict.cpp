#include <algorithm>

#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "fronts/cli/commands/command.h"
#include "fronts/cli/commands/counting.h"
#include "fronts/cli/console.h"
#include "fronts/cli/frames.h"
#include "fronts/cli/inputs.h"
#include "fronts/cli/model_arguments.h"
#include "fronts/cli/outputs.h"
#include "fronts/cli/platform/system.h"
#include "fronts/cli/proposed_labels.h"
#include "fronts/cli/video/video_run.h"
#include "fronts/cli/video/writer.h"
#include "tools/formats/files.h"
#include "tools/vision/mask.h"
#include "tools/vision/outline.h"

namespace dusknet {
namespace {

std::string output_path(const std::string& folder, const std::string& name) {
  const Path path = Path(folder) / name;
  make_folder(path.parent_path().string());
  return path.string();
}

// The pixels of 8-bit RGB, with all around them clear.
Bitmap cut_out(const Bitmap& picture, const PixelRuns& pixels) {
  const PixelBox box = bounds(pixels);
  Bitmap part{.width = box.width, .height = box.height, .channels = 4};
  part.bytes.resize(part.row_bytes() * part.height);
  for (const PixelRun& run : pixels) {
    for (size_t x = run.left; std::cmp_less(x, run.right); ++x) {
      std::uint8_t* pixel = &part.bytes[(run.row - box.top) * part.row_bytes() + 4 * (x - box.left)];
      *std::copy_n(&picture.bytes[run.row * picture.row_bytes() + 3 * x], 3, pixel) = 255;
    }
  }
  return part;
}

// As FOLDER/CLASS/STEM_N.jpg, where N is the track, or else counts the picture's objects. An outline's is a PNG.
void save_crops(const ImageResults& results, const Bitmap& picture, const std::string& folder,
                const std::string& stem) {
  for (size_t i = 0; i < results.objects.size(); ++i) {
    const TrackedObject& object = results.objects[i];
    const PixelBox box = object.box.in_pixels(picture.width, picture.height);
    const PixelRuns pixels = object.outline.runs(picture.width, picture.height);
    if (box.width < 1 || box.height < 1) continue;
    const std::string path =
        output_path(folder, formatted("{}/{}_{}.{}", file_name_for(results.names[object.class_id]), stem,
                                      object.track > 0 ? object.track : i + 1, pixels.empty() ? "jpg" : "png"));
    make_room(path);
    save_bitmap(pixels.empty() ? cropped(picture, box) : cut_out(picture, pixels), path, kCopied);
  }
}

void write_mask(ImageResults& results, const std::string& folder, const std::string& stem) {
  if (results.mask.classes.empty()) return;
  results.mask_file = output_path(folder, stem + ".png");
  make_room(results.mask_file);
  require_apart(results.mask_file, results.path);
  save_mask(results.mask, static_cast<int>(results.names.size()), results.mask_file);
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

struct PredictCommand {
  ModelArguments model;
  PredictOptions options;
  std::vector<std::string> paths;
  std::string draw, labels, crops, classes, masks;
  bool json = false, jsonl = false, csv = false;
  int every = 1;
  std::optional<int> retries;
  Counting counting;

  Engine* engine = nullptr;
  std::vector<std::string> names;
  std::unique_ptr<ResultWriter> writer;
  std::optional<ProposedLabels> proposals;
  RunRecord run_record;
  bool has_noted_scale = false;
  bool failed = false;

  void parse(CLI::App& app, int argc, char** argv) {
    add_model(app, model);
    add_words_after_model(app, "INPUT", paths, "Images, videos, folders, .txt lists, cameras or stream addresses");
    add_flags(app, detect_fields(), options);
    add_tile(app, options.tile, options.tile_size, options.tile_height);
    app.add_option("--classes", classes, "Keep only these classes, by name or number")->type_name("A,B");
    add_flag_for(app, {.name = "top", .help = "Classes to show for a classifier"}, options.top);
    app.add_option("--names", model.options.names, "Class names, one on each line")->type_name("FILE");
    add_flag_for(app, {.name = "every", .help = "Run the network on one video frame in this many", .most = 1 << 20},
                 every);
    add_flag_for(app,
                 {.name = "retries", .help = "Give up on a lost live source after so many tries in a row", .least = 0},
                 retries);
    counting.declare(app);
    app.add_flag("--json", json, "Print JSON");
    app.add_flag("--jsonl", jsonl, "Print a line of JSON for each image or frame, at once")->excludes("--json");
    app.add_flag("--csv", csv, "Print a row for each object")->excludes("--json", "--jsonl");
    app.add_option("--draw", draw,
                   "Write each image or video there with its results drawn on it; - sends video to standard output")
        ->type_name("DIR");
    app.add_option("--crops", crops, "Write each object there as a picture of its own")->type_name("DIR");
    app.add_option("--masks", masks, "Write a segmenter's masks there (default predicted-masks, or none for video)")
        ->type_name("DIR");
    app.add_option("--save-labels", labels, "Write the pictures and their answers there, as a dataset to correct")
        ->type_name("DIR");
    app.parse(argc, argv);
    take_weights(model, paths, 1);
    counting.read();
  }

  int run() {
    const std::vector<Input> inputs = expand_inputs(paths, failed);
    OpenModel opened = model.open();
    engine = &opened.engine;
    names = opened.names;
    if (!options.threshold && opened.run.threshold)
      note(formatted("showing scores above {:g}, which the model's training chose; --thresh changes that",
                     *opened.run.threshold));
    const Blueprint& blueprint = engine->blueprint;
    if (options.threshold && has_dense_targets(blueprint.task()))
      warn("--thresh is for boxes and classes, and changes nothing here");
    options.class_threshold = options.threshold;
    options.sought_class = opened.run.sought_class;
    if (options.threshold && blueprint.task() == TaskKind::classify && blueprint.classes() == 2)
      note(formatted("'{}' comes first where it scores above {:g}", names[options.sought_class], *options.threshold));
    options.threshold = opened.threshold(options.threshold);
    if (!classes.empty()) options.classes = chosen_classes(classes, opened);
    run_record = opened.run;
    if (counting.tracks() || !crops.empty())
      require_boxes(blueprint, "--track, --count, --zone and --crops need boxes");
    if (!draw.empty() &&
        made_absolute(masks_folder() + "/").lexically_normal() == made_absolute(draw + "/").lexically_normal())
      throw WrongUsage("--masks and --draw need a folder each");
    if (!masks.empty()) require_task(blueprint, TaskKind::segment, "gives no masks");
    const bool to_player = draw == "-" && std::ranges::any_of(inputs, &Input::video);
    if (to_player && (json || jsonl || csv || inputs.size() > 1))
      throw WrongUsage("--draw - takes one video, and leaves no room on standard output for results");
    if (!labels.empty()) proposals.emplace(labels, names, blueprint.task());
    if (!draw.empty() && !to_player) check_drawings(draw, inputs);

    ResultFormat format = ResultFormat::text;
    if (json) format = ResultFormat::json;
    if (jsonl) format = ResultFormat::jsonl;
    if (csv) format = ResultFormat::csv;
    Predictor predictor(engine->parameters);
    writer = std::make_unique<ResultWriter>(format, predictor, to_player ? [](std::string_view) {} : write_result);
    stop_gently_on_signals();
    for (auto first = inputs.begin(); first != inputs.end() && !interrupted();) {
      const auto end = first->video ? first + 1 : std::ranges::find_if(first, inputs.end(), &Input::video);
      counting.begin(options.least_score());
      reporting_errors([&] {
        if (first->video) return predict_frames(predictor, *first, end == inputs.end());
        predict_images(predictor, {first, end}, first - inputs.begin());
      });
      const std::string totals = counting.end(names);
      if (!totals.empty() && (json || jsonl || csv || to_player)) {
        note(totals);
      } else if (!totals.empty()) {
        write_result(totals + '\n');
      }
      first = end;
    }
    writer->finish();
    if (proposals) proposals->finish();
    return failed ? kFailed : 0;
  }

  std::string masks_folder() const { return masks.empty() ? "predicted-masks" : masks; }

  void note_scale(const ImageResults& results) {
    const std::string doubt = options.tiles() || has_noted_scale ? "" : run_record.doubt_about_scale(results.size);
    if (!doubt.empty()) warn(located({results.path}, doubt));
    has_noted_scale |= !doubt.empty();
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
    if (counting.tracks()) lowered.threshold = std::min(options.least_score(), Tracker::kWeakestScore);
    return lowered;
  }

  void predict_images(Predictor& predictor, std::span<const Input> inputs, ptrdiff_t before) {
    ProgressBar bar("predicting");
    const int total = static_cast<int>(inputs.size());
    const auto load = [&](int image) { return predictor.load(inputs[image].path, options); };
    PredictOptions how = options_to_run();
    how.keeps_picture = !draw.empty() || !crops.empty();
    predict_each(predictor, engine->pool, total, how, load, [&](const Prediction& prediction) {
      reporting_errors([&] {
        if (prediction.error) throw Error(*prediction.error);
        const Input& input = inputs[prediction.image];
        ImageResults results(input.path, before + prediction.image + 1, prediction, predictor, names);
        counting.follow(results);
        if (!masks.empty() || !proposals) write_mask(results, masks_folder(), input.stem);
        writer->add(results);
        note_scale(results);
        if (proposals) proposals->add(results, input.stem);
        const bool has_crops = !crops.empty() && !results.objects.empty();
        if (draw.empty() && !has_crops) return;
        Bitmap picture = in_own_colours(prediction, input.path);
        if (has_crops) save_crops(results, picture, crops, input.stem);
        if (!draw.empty()) save_drawing(results, std::move(picture), output_path(draw, input.drawing_name()));
      });
      failed |= interrupted();
      return bar(prediction.image + 1, total) && !interrupted();
    });
  }

  void predict_frames(Predictor& predictor, const Input& input, bool is_last) {
    const VideoRun run{.source = VideoSource(input.path),
                       .options = options_to_run(),
                       .every = every,
                       .with_skipped = !draw.empty(),
                       .retries = retries.value_or(VideoRun::kEndless),
                       .is_last = is_last};
    std::optional<VideoWriter> video;
    if (!draw.empty()) video.emplace(draw == "-" ? draw : output_path(draw, input.drawing_name()), run.source);
    std::optional<ImageResults> latest;  // a skipped frame shows the boxes of the one before
    const auto visit = [&](VideoFrame& frame, const Prediction* prediction, const VideoFacts& facts) {
      if (prediction != nullptr) {
        ImageResults& results = latest.emplace(run.source.shown, frame.number + 1, *prediction, predictor, names);
        results.time = frame.time;
        counting.follow(results);
        const std::string stem = formatted("{}_{:06}", input.stem, results.frame);
        if (!masks.empty()) write_mask(results, masks, stem);
        writer->add(results);
        note_scale(results);
        if (proposals) proposals->add(results, stem, frame.picture.get());
        if (!crops.empty()) save_crops(results, *frame.picture, crops, stem);
      }
      if (!video) return;
      if (latest) draw_results(*latest, *frame.picture);
      video->write(frame, facts);
    };
    if (!predict_video(predictor, engine->pool, run, visit)) failed = true;
    if (video) video->finish();
  }
};

}  // namespace

int run_predict(CLI::App& app, int argc, char** argv) {
  PredictCommand command;
  command.parse(app, argc, argv);
  return command.run();
}

}  // namespace dusknet
