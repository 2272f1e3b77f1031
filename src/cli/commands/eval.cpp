#include "cli/commands/eval.h"

#include <algorithm>

#include "cli/coco_results.h"
#include "cli/console.h"
#include "cli/datasets.h"
#include "cli/json.h"
#include "cli/outputs.h"
#include "core/file.h"
#include "core/platform/path.h"
#include "train/report/mistake_crops.h"

namespace dusknet {
namespace {

constexpr size_t kConfusionsShown = 5;

size_t name_width(const std::vector<std::string>& names) {
  return std::max<size_t>(std::ranges::max(names, {}, &std::string::size).size(), 5);
}

Json detector_json(const DetectionScores& scores, const std::vector<std::string>& names) {
  Json all{{"map50", six_places(scores.map50)},
           {"map50_95", six_places(scores.map50_95)},
           {"map50_darknet", six_places(scores.map_darknet)}};
  for (size_t id = 0; id < scores.classes.size(); ++id) {
    const DetectionScores::OfClass& of = scores.classes[id];
    all["classes"].push_back({{"class_id", id},
                              {"name", names[id]},
                              {"truths", of.truths},
                              {"ap50", six_places(of.ap50)},
                              {"ap50_95", six_places(of.ap50_95)},
                              {"ap50_darknet", six_places(of.ap_darknet)},
                              {"precision", six_places(of.precision())},
                              {"recall", six_places(of.recall())}});
  }
  return all;
}

void print_detector(const DetectionScores& scores, const std::vector<std::string>& names, float threshold) {
  const size_t width = name_width(names);
  print("{:<{}}  truths     ap50  ap50_95  precision  recall (at scores above {})\n", "class", width, threshold);
  for (size_t id = 0; id < scores.classes.size(); ++id) {
    const DetectionScores::OfClass& of = scores.classes[id];
    if (of.truths > 0)
      print("{:<{}} {:>7} {:>8.4f} {:>8.4f} {:>10.4f} {:>7.4f}\n", names[id], width, of.truths, of.ap50, of.ap50_95,
            of.precision(), of.recall());
  }
  print("\nmap50          {:.4f}\nmap50_95       {:.4f}\n", scores.map50, scores.map50_95);
}

// Each is (truth, prediction) and its number of images.
std::vector<std::pair<std::pair<int, int>, int>> commonest_confusions(const ClassScores& scores) {
  std::vector<std::pair<std::pair<int, int>, int>> confusions(scores.confusions.begin(), scores.confusions.end());
  std::ranges::stable_sort(confusions, std::greater(), [](const auto& confusion) { return confusion.second; });
  confusions.resize(std::min(confusions.size(), kConfusionsShown));
  return confusions;
}

Json classifier_json(const ClassScores& scores, const std::vector<std::string>& names) {
  Json all{{"top1", six_places(scores.top1())},
           {"top5", six_places(scores.top_k())},
           {"images", scores.images},
           {"confusions", Json::array()}};
  for (const auto& [pair, images] : commonest_confusions(scores))
    all["confusions"].push_back({{"truth", pair.first}, {"predicted", pair.second}, {"images", images}});
  for (size_t id = 0; id < scores.classes.size(); ++id) {
    const ClassScores::OfClass& of = scores.classes[id];
    all["classes"].push_back(
        {{"class_id", id}, {"name", names[id]}, {"images", of.images}, {"accuracy", six_places(of.accuracy())}});
  }
  return all;
}

void print_classifier(const ClassScores& scores, const std::vector<std::string>& names) {
  const size_t width = name_width(names);
  print("{:<{}}  images  accuracy\n", "class", width);
  for (size_t id = 0; id < scores.classes.size(); ++id) {
    const ClassScores::OfClass& of = scores.classes[id];
    if (of.images > 0) print("{:<{}} {:>7} {:>9.4f}\n", names[id], width, of.images, of.accuracy());
  }
  if (!scores.confusions.empty()) print("\ncommonest confusions:\n");
  for (const auto& [pair, images] : commonest_confusions(scores))
    print("{:>7}  {} taken for {}\n", images, names[pair.first], names[pair.second]);
  print("\ntop1 {:.4f}, top5 {:.4f} on {} images\n", scores.top1(), scores.top_k(), scores.images);
}

struct EvalCommand final : Command {
  ModelArguments model;
  ScoreRequest request;
  ScoreFiles files;
  bool json = false;

  void declare(Flags& flags) override {
    PredictOptions& options = request.options.predict;
    model.declare(flags);
    declare_data(flags, request.choices);
    flags.choice("--split", {"train", "valid", "test"}, "What to score (default valid)",
                 [this](int index) { request.split = static_cast<SplitName>(index); });
    flags.on_number("--thresh", "Count precision and recall at this score (default 0.25, or a run's own suggestion)",
                    {0, 1}, [this](double given) { request.threshold = given; });
    flags.number("--min-score", options.threshold, 0, 1, "Boxes at or below this score do not count towards mAP");
    flags.number("--max-boxes", options.most_boxes, 1, 1 << 30, "Keep only this many of each image's best boxes");
    declare_boxes(flags, options);
    flags.text("--names", "FILE", model.names, "The model's class names, one on each line");
    flags.flag("--json", json, "Print JSON");
    flags.text("--coco-json", "FILE", files.coco_json, "Write the detections for COCO's own tools");
    flags.text("--mistakes", "DIR", files.mistakes,
               "Write a page and a CSV of where the model and the labels disagree");
  }

  void read(Words& words) override {
    model.read(words, WeightsWord::required);
    request.data = words.take("DATA");
    while (words.left() > 0) request.more_data.push_back(words.take("DATA"));
  }

  int run() override {
    OpenModel opened = model.open();
    const Blueprint& blueprint = opened.engine.blueprint;
    const ModelScores scores = score_on_console(opened, request, files);
    if (json) {
      print("{}\n", json_text(scores.detector ? detector_json(*scores.detector, scores.names)
                                              : classifier_json(scores.classifier, scores.names),
                              2));
    } else if (scores.detector) {
      print_detector(*scores.detector, scores.names, opened.threshold(request.threshold));
      if (blueprint.head(blueprint.heads().back()).is_darknets())
        print("map50_darknet  {:.4f}\n", scores.detector->map_darknet);
    } else {
      print_classifier(scores.classifier, scores.names);
    }
    return 0;
  }
};

}  // namespace

ModelScores score_on_console(OpenModel& model, const ScoreRequest& request, const ScoreFiles& files) {
  constexpr int kCropsOfAKind = 120;
  const std::string &coco_json = files.coco_json, page = files.mistakes + "/mistakes.html",
                    table = files.mistakes + "/mistakes.csv";
  if (!files.mistakes.empty()) {
    require_replaceable(page, Output::page);
    require_replaceable(table, Output::mistakes);
    make_folder(files.mistakes);
  }
  if (!model.engine.blueprint.is_detector() && !coco_json.empty())
    fail(ErrorKind::argument, {model.engine.blueprint.file()}, "is a classifier, and --coco-json writes boxes");
  require_replaceable(coco_json, Output::coco_json);
  std::optional<CocoResults> results;
  ProgressBar reading("reading images"), bar("evaluating");
  ScoreListener listener{.warn = warn, .note = note, .on_reading = std::ref(reading)};
  const Dataset* scored = nullptr;
  std::vector<Mistake> mistakes;
  std::optional<float> threshold;
  if (model.engine.blueprint.is_detector()) threshold = model.threshold(request.threshold);
  listener.on_data = [&](const Dataset& data) {
    scored = &data;
    if (!coco_json.empty()) results.emplace(coco_json, data, data[request.split]);
  };
  listener.on_prediction = [&](const Prediction& prediction, int images) {
    if (results) results->add(prediction);
    if (!files.mistakes.empty())
      std::ranges::move(mistakes_in((*scored)[request.split], prediction.image, prediction.objects, threshold),
                        std::back_inserter(mistakes));
    bar.update(prediction.image + 1, images);
  };
  listener.on_end = [&] {
    if (files.mistakes.empty()) return;
    rank(mistakes);
    const Split& split = (*scored)[request.split];
    write_file(page, page_start("Mistakes") + crops_html(mistakes, split, scored->names, kCropsOfAKind) + "</html>\n");
    write_keeping_earlier(table, mistakes_csv(mistakes, split, scored->names));  // it may have been ticked off
    note(formatted("{} mistakes; see {} and {}", mistakes.size(), page, table));
  };
  Predictor predictor(model.engine.parameters);
  ModelScores scores = score_model(model, predictor, request, listener);
  if (results) results->commit();
  return scores;
}

std::unique_ptr<Command> eval_command() { return std::make_unique<EvalCommand>(); }

}  // namespace dusknet
