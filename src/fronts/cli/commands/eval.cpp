#include "fronts/cli/commands/eval.h"

#include <algorithm>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "fronts/cli/coco_results.h"
#include "fronts/cli/console.h"
#include "fronts/cli/datasets.h"
#include "fronts/cli/outputs.h"
#include "tools/formats/json.h"
#include "tools/train/report/mistake_crops.h"

namespace dusknet {
namespace {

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
    const ModelScores scores = score_on_console(opened, request, files);
    const std::unique_ptr<Task> task = make_task(opened.engine.blueprint);
    write_result(json ? json_text(task->scores_json(scores, scores.names), 2) + '\n'
                      : task->scores_text(scores, scores.names));
    return 0;
  }
};

}  // namespace

ModelScores score_on_console(OpenModel& model, const ScoreRequest& request, const ScoreFiles& files) {
  constexpr int kCropsOfAKind = 120;
  const std::string &coco_json = files.coco_json, page = files.mistakes + "/mistakes.html",
                    table = files.mistakes + "/mistakes.csv";
  const Blueprint& blueprint = model.engine.blueprint;
  if (!files.mistakes.empty()) {
    if (!blueprint.is_detector())
      require_task(blueprint, TaskKind::classify,
                   "--mistakes is for classes and boxes; its report.html has its worst photos");
    require_replaceable(page, Output::page);
    require_replaceable(table, Output::mistakes);
    make_folder(files.mistakes);
  }
  if (!coco_json.empty()) require_task(blueprint, TaskKind::detect, "--coco-json writes boxes");
  require_replaceable(coco_json, Output::coco_json);
  std::optional<CocoResults> results;
  ProgressBar reading("reading images"), bar("evaluating");
  ScoreListener listener{.warn = warn, .note = note, .on_reading = std::ref(reading)};
  const Dataset* scored = nullptr;
  std::vector<Mistake> mistakes;
  std::optional<float> threshold;
  if (blueprint.is_detector()) threshold = model.threshold(request.threshold);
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
