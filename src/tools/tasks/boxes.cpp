#include "tools/tasks/boxes.h"

#include "tools/formats/json.h"
#include "tools/vision/drawing.h"

namespace dusknet {
namespace {

struct BoxMeter final : Meter {
  BoxMeter(int classes, DetectionRules rules, bool as_darknet) : boxes(classes, rules), darknets(as_darknet) {}
  void add(const Answer& answer, const Split& split, int example) override {
    boxes.add(answer.objects, split.examples[example].truths, split.examples[example].ignored);
    ++images;
  }
  Scores scores() const override {
    const DetectionScores all = boxes.scores();
    return {.value = darknets ? all.map_darknet : all.map50_95, .images = images, .detector = all};
  }

  DetectionMeter boxes;
  bool darknets;
  int images = 0;
};

std::unique_ptr<Task> make_detecting(const Blueprint& blueprint) {
  return blueprint.outlines() != nullptr ? make_outlining(blueprint) : make_task_of<Detecting>(blueprint);
}

}  // namespace

void Detecting::check_keys(const Warn& warn) const {
  if (blueprint_.training().augmentation.cutmix)
    warn(located({blueprint_.file()}, "cutmix is for classifiers, and is ignored"));
}

std::vector<OutlinedLabel> Detecting::draw_objects_on(const View& canvas, const Split& split, int example,
                                                      const Augmentation& options, Random random) const {
  if (windows_ && options.window.width > 0) return windows_->draw(example, options, random, canvas);
  return augment_for_detector(split, example, options, random, canvas);
}

Targets Detecting::draw_sample(const Split& split, int example, const Augmentation& options, Random random,
                               const View& canvas) const {
  const std::vector<OutlinedLabel> objects = draw_objects_on(canvas, split, example, options, random);
  return {.truths = {objects.begin(), objects.end()}};
}

Answer Detecting::answer_in(const Targets& sample) const {
  Answer answer;
  for (const auto& [class_id, box] : sample.truths)
    answer.objects.push_back({{.class_id = class_id, .score = kLabelled, .box = box}});
  return answer;
}

std::vector<SlotDetection> Detecting::find(const NetworkOutput& output, const PredictOptions& options) const {
  std::vector<SlotDetection> found;
  for (size_t i = 0; i < blueprint_.heads().size(); ++i) {
    const HeadLayer& layer = blueprint_.head(blueprint_.heads()[i]);
    const std::vector<Box> anchors = layer.anchors(output.input, output.layers[i]);
    const size_t before = found.size();
    decode_head(layer.head(output.layers[i], anchors.data()), output.sample, options.least_score(), found);
    for (SlotDetection& detection : std::span(found).subspan(before)) detection.head = i;
  }
  for (Detection& detection : found) detection.box = output.frame.to_image(detection.box);
  return suppress(std::move(found), last_head().suppression, nms_overlap(options));
}

Answer Detecting::read(const NetworkOutput& output, const PredictOptions& options) const {
  Answer answer;
  for (const Detection& detection : find(output, options)) answer.objects.push_back({detection});
  return answer;
}

void Detecting::select(Answer& answer, const PredictOptions& options) const {
  Task::select(answer, options);
  if (options.agnostic) answer.objects = suppress_across_classes(answer.objects, nms_overlap(options));
  if (options.max_boxes > 0 && std::ssize(answer.objects) > options.max_boxes) answer.objects.resize(options.max_boxes);
}

// map50 soon stops telling a better model from a worse, but Darknet's recipes are known by it.
Metric Detecting::metric() const {
  return {.name = last_head().is_darknets() ? "map50_darknet" : "map50_95", .has_loss_parts = true};
}

std::unique_ptr<Meter> Detecting::meter(const DetectionRules& rules) const {
  return std::make_unique<BoxMeter>(blueprint_.classes(), rules, last_head().is_darknets());
}

std::string Detecting::headline(const Scores& all, const Names& /*names*/) const {
  const DetectionScores scores = all.detector.value_or(DetectionScores());
  return formatted("map50 {:.3f}, map50_95 {:.3f}", scores.map50, scores.map50_95);
}

std::string Detecting::scores_text(const Scores& all, const Names& names) const {
  const DetectionScores scores = all.detector.value_or(DetectionScores());
  if (scores.background_images == all.images)
    return scores.false_alarms_text() + '\n';  // with no truths there is no mAP
  const size_t width = name_width(names);
  std::string text = formatted("{:<{}}  truths     ap50  ap50_95  precision  recall (at scores above {})\n", "class",
                               width, scores.threshold);
  for (size_t id = 0; id < scores.classes.size(); ++id) {
    const DetectionScores::OfClass& of = scores.classes[id];
    if (of.truths > 0)
      text += formatted("{:<{}} {:>7} {:>8.4f} {:>8.4f} {:>10.4f} {:>7.4f}\n", names[id], width, of.truths, of.ap50,
                        of.ap50_95, of.precision(), of.recall());
  }
  text += formatted("\nmap50          {:.4f}\nmap50_95       {:.4f}\n", scores.map50, scores.map50_95);
  if (last_head().is_darknets()) text += formatted("map50_darknet  {:.4f}\n", scores.map_darknet);
  return scores.background_images > 0 ? formatted("{}{}\n", text, scores.false_alarms_text()) : text;
}

Json Detecting::scores_json(const Scores& all, const Names& names) const {
  const DetectionScores scores = all.detector.value_or(DetectionScores());
  Json json{{"map50", six_places(scores.map50)},
            {"map50_95", six_places(scores.map50_95)},
            {"map50_darknet", six_places(scores.map_darknet)}};
  if (scores.background_images == all.images) {
    for (Json& value : json) value = nullptr;
  }
  json["background_images"] = scores.background_images;
  json["false_alarms"] = scores.false_alarms;
  for (size_t id = 0; id < scores.classes.size(); ++id) {
    const DetectionScores::OfClass& of = scores.classes[id];
    json["classes"].push_back({{"class_id", id},
                               {"name", names[id]},
                               {"truths", of.truths},
                               {"ap50", six_places(of.ap50)},
                               {"ap50_95", six_places(of.ap50_95)},
                               {"ap50_darknet", six_places(of.ap_darknet)},
                               {"precision", six_places(of.precision())},
                               {"recall", six_places(of.recall())}});
  }
  return json;
}

void Detecting::fill_in(Evaluation& result, const Scores& all) const {
  const DetectionScores scores = all.detector.value_or(DetectionScores());
  result.background_images = scores.background_images;
  result.false_alarms = scores.false_alarms;
  result.map50 = scores.map50;
  result.map50_95 = scores.map50_95;
  result.map50_darknet = scores.map_darknet;
  for (ClassEvaluation& to : result.classes) {
    const DetectionScores::OfClass& of = scores.classes[to.class_id];
    to = {.class_id = to.class_id,
          .name = to.name,
          .truths = of.truths,
          .precision = of.precision(),
          .recall = of.recall(),
          .ap50 = of.ap50,
          .ap50_95 = of.ap50_95};
  }
}

const TaskFacts kDetecting{.title = "a detector",
                           .counted = "boxes of class",
                           .usual_model = "detect-small",
                           .usual_start = "yolox-nano",
                           .has_boxes = true,
                           .lists_mistakes = true,
                           .recipe = box_recipe,
                           .make = make_detecting};

}  // namespace dusknet
