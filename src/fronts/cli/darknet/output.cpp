#include "fronts/cli/darknet/darknet.h"

#include <algorithm>
#include <iostream>

#include "engine/core/text.h"
#include "fronts/cli/console.h"
#include "fronts/cli/frames.h"
#include "fronts/cli/outputs.h"
#include "fronts/cli/video/ffmpeg.h"
#include "tools/data/anchors.h"
#include "tools/formats/files.h"

namespace dusknet {
namespace {

constexpr const char* kDrawing = "predictions.jpg";

// By left edge; within a box, the best class and then the others by number.
std::string box_lines(const ImageResults& results, bool extended) {
  std::vector<Detection> objects(results.objects.begin(), results.objects.end());
  const auto place = [](const Detection& object) {
    return std::tuple(edges(object.box).left, object.box.y, object.box.width, object.box.height);
  };
  std::ranges::stable_sort(objects, {}, place);
  for (auto first = objects.begin(); first != objects.end();) {
    const auto end =
        std::find_if(first + 1, objects.end(), [&](const Detection& other) { return place(other) != place(*first); });
    std::ranges::sort(first + 1, end, {}, &Detection::class_id);
    first = end;
  }
  std::string lines;
  const double width = results.size.width, height = results.size.height;
  for (const auto& [class_id, score, box] : objects) {
    lines += formatted("{}: {:.0f}%", results.names[class_id], 100 * score);
    if (extended) {
      lines += formatted("\t(left_x: {:4.0f}   top_y: {:4.0f}   width: {:4.0f}   height: {:4.0f})",
                         std::round(edges(box).left * width), std::round(edges(box).top * height),
                         std::round(box.width * width), std::round(box.height * height));
    }
    lines += '\n';
  }
  return lines;
}

void print_map(const DetectionScores& scores, const std::vector<std::string>& names, DetectionRules rules) {
  DetectionScores::OfClass all;
  for (size_t id = 0; id < scores.classes.size(); ++id) {
    const DetectionScores::OfClass& of = scores.classes[id];
    print("class_id = {}, name = {}, ap = {:.2f}%   \t (TP = {}, FP = {}) \n", id, names[id], 100 * of.ap_darknet,
          of.true_positives, of.false_positives);
    all.truths += of.truths;
    all.true_positives += of.true_positives;
    all.false_positives += of.false_positives;
  }
  const double f1 = 2 * all.precision() * all.recall() / std::max(all.precision() + all.recall(), 1e-30);
  print("\n for conf_thresh = {:.2f}, precision = {:.2f}, recall = {:.2f}, F1-score = {:.2f} \n", rules.score_threshold,
        all.precision(), all.recall(), f1);
  print(" for conf_thresh = {:.2f}, TP = {}, FP = {}, FN = {}, average IoU = {:.2f} % \n", rules.score_threshold,
        all.true_positives, all.false_positives, all.truths - all.true_positives, 100 * scores.mean_iou);
  print("\n mean average precision (mAP@{:.2f}) = {:.6f}, or {:.2f} % \n", rules.darknet_iou, scores.map_darknet,
        100 * scores.map_darknet);
}

}  // namespace

void hide_unshown(ImageResults& results) {
  std::erase_if(results.objects, [&](const Detection& object) {
    return results.boxes && results.names[object.class_id].starts_with("dont_show");
  });
}

int darknet_predict(const DarknetPredict& arguments) {
  OpenModel model = arguments.model.open();
  const std::vector<std::string>& names = model.names;
  Predictor predictor(model.engine.parameters);
  make_room(arguments.json, ".json");
  std::optional<OutputFile> json;
  if (!arguments.json.empty()) json.emplace(arguments.json);
  ResultWriter writer(ResultFormat::json, predictor, [&](std::string_view text) {
    if (json) json->write(text);
  });
  int frames = 0, status = 0;

  // One at a time, since a script may wait for each answer before it sends the next path.
  const auto predict = [&](const std::string& given) {
    const std::string path = VideoSource(given).shown;  // an address cannot be opened here, and may hold a password
    const auto load = [&](int) { return predictor.load(path); };
    predict_each(predictor, model.engine.pool, 1, arguments.options, load, [&](const Prediction& prediction) {
      ImageResults results(path, ++frames, prediction, predictor, names);
      hide_unshown(results);
      writer.add(results);
      if (prediction.error) {
        report_error(prediction.error->what());
        status = kFailed;
        return true;
      }
      std::string lines = results.boxes ? box_lines(results, arguments.extended) : "";
      for (const Detection& object : results.objects)
        lines += results.boxes ? "" : formatted("{}: {:.6f}\n", names[object.class_id], object.score);
      if (results.boxes && !same_file(path, kDrawing)) {
        make_room(kDrawing, ".jpg");
        save_drawing(results, in_own_colours(prediction, path), kDrawing);
      }
      print("{}: Predicted in {:.6f} milli-seconds.\n{}", path, 1000 * prediction.seconds, lines);
      return true;
    });
  };
  if (!arguments.image.empty()) predict(arguments.image);
  for (std::string line; arguments.image.empty() && std::getline(std::cin, line);) {
    for (const Line& path : split_lines(line, "standard input")) predict(path.text);
  }
  writer.finish();
  if (json) json->commit();
  return status;
}

int darknet_evaluate(const ModelArguments& model, const ScoreRequest& request) {
  OpenModel opened = model.open();
  const ModelScores result = score_on_console(opened, request);
  if (result.detector) {
    print_map(*result.detector, result.names, request.rules);
  } else {
    print("{}: top 1: {:.6f}, top {}: {:.6f}\n", result.classifier.images - 1, result.classifier.top1(), request.top,
          result.classifier.top_k());
  }
  return 0;
}

int darknet_anchors(const std::string& path, Size size, int count) {
  Dataset data = read_dataset(path, {.task = TaskKind::detect, .splits = {SplitName::train}});
  data.require_sound(warn);
  const Anchors anchors = fit_anchors(box_sizes(data.train, size, false), count);
  const std::string list = anchors.text(size.width > 32);  // a small width means [region]'s cells
  std::string counts;
  for (const int boxes : data.train.class_counts(data.classes(), data.task()))
    append_item(counts, std::to_string(boxes));
  write_keeping_earlier("anchors.txt", list + "\n");
  write_keeping_earlier("counters_per_class.txt", formatted("counters_per_class = {}\n", counts));
  print("counters_per_class = {}\navg IoU = {:.2f} %\nanchors = {}\n", counts, 100 * anchors.mean_iou, list);
  return 0;
}

}  // namespace dusknet
