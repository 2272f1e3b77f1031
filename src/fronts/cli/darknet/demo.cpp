// `detector demo`. Report N is of frame N, where Darknet's run a frame or two apart.

#include "fronts/cli/console.h"

#include "engine/core/file.h"
#include "fronts/cli/darknet/darknet.h"
#include "fronts/cli/frames.h"
#include "fronts/cli/outputs.h"
#include "fronts/cli/platform/system.h"
#include "fronts/cli/video/video_run.h"
#include "fronts/cli/video/writer.h"

namespace dusknet {
namespace {

// A line for each box, with its classes by number. Left and top are cut off, not rounded, and never negative.
std::string demo_lines(const ImageResults& results, bool extended) {
  std::vector<std::vector<Detection>> boxes;
  for (const Detection& object : results.objects) {
    const auto same = std::ranges::find_if(boxes, [&](const std::vector<Detection>& classes) {
      const Box &a = classes[0].box, &b = object.box;
      return std::tie(a.x, a.y, a.width, a.height) == std::tie(b.x, b.y, b.width, b.height);
    });
    (same == boxes.end() ? boxes.emplace_back() : *same).push_back(object);
  }
  std::string lines;
  const double width = results.size.width, height = results.size.height;
  for (std::vector<Detection>& classes : boxes) {
    std::ranges::sort(classes, {}, &Detection::class_id);
    std::string line;
    for (const Detection& object : classes)
      append_item(line, formatted("{}: {:.0f}% ", results.names[object.class_id], 100 * object.score));
    if (const Box& box = classes[0].box; extended) {
      line += formatted("\t(left_x: {:4.0f}   top_y: {:4.0f}   width: {:4.0f}   height: {:4.0f})",
                        std::trunc(std::max(0.0, edges(box).left * width)),
                        std::trunc(std::max(0.0, edges(box).top * height)),
                        std::round(std::min(box.width, 1.0F) * width), std::round(std::min(box.height, 1.0F) * height));
    }
    lines += line + '\n';
  }
  return lines;
}

}  // namespace

int darknet_demo(const DarknetDemo& arguments) {
  const auto& [model, options, input, json_path, extended] = arguments.predict;
  OpenModel opened = model.open();
  Engine& engine = opened.engine;
  require_boxes(engine.blueprint, "'detector demo' shows boxes; use 'dusknet predict'");
  const VideoRun run{.source = VideoSource(input), .options = options, .most_seconds = arguments.most_seconds};
  std::optional<VideoWriter> video;
  if (!arguments.video.empty()) {
    require_apart(arguments.video, input);
    make_room(arguments.video);
    video.emplace(arguments.video, run.source);
  }
  make_room(json_path, ".json");
  std::optional<OutputFile> json;
  if (!json_path.empty()) json.emplace(json_path);
  Predictor predictor(engine.parameters);
  ResultWriter writer(ResultFormat::json, predictor, [&](std::string_view text) {
    if (json) json->write(text);
  });

  print("Demo\n{}\n", run.source.kind == VideoSource::Kind::camera ? formatted("Webcam index: {}", arguments.camera)
                                                                   : "video file: " + run.source.shown);
  const Stopwatch clock;
  Stopwatch since_frame;
  double frames = 0, frame_seconds = 0;
  const auto visit = [&](VideoFrame& frame, const Prediction* prediction, const VideoFacts& facts) {
    ImageResults results(run.source.shown, frame.number + 1, *prediction, predictor, opened.names);
    hide_unshown(results);
    results.time = frame.time;
    if (frames++ == 0) print("Video stream: {} x {}\n", results.size.width, results.size.height);
    frame_seconds += (std::exchange(since_frame, {}).seconds() - frame_seconds) / std::min(frames, 10.0);
    print("Objects:\n\n{}\nFPS:{:.1f} \t AVG_FPS:{:.1f}\n", demo_lines(results, arguments.predict.extended),
          1 / frame_seconds, frames / clock.seconds());
    writer.add(results);
    if (video || !arguments.prefix.empty()) draw_results(results, *frame.picture);
    if (video) video->write(frame, facts);
    if (arguments.prefix.empty()) return;
    const std::string path = formatted("{}_{:08}.jpg", arguments.prefix, results.frame);
    make_room(path);
    save_bitmap(*frame.picture, path);
  };
  stop_gently_on_signals();
  bool whole = false;
  try {
    whole = predict_video(predictor, engine.pool, run, visit);
  } catch (const Error& error) {
    if (frames == 0) throw;
    report_error(error.what());
  }
  writer.finish();
  if (json) json->commit();
  if (video) video->finish();
  print("Stream closed.\ninput video stream closed.\n{}", video ? "output_video_writer closed.\n" : "");
  return whole ? 0 : kFailed;
}

}  // namespace dusknet
