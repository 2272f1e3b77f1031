#include "fronts/cli/jobs.h"

#include <algorithm>

#include "engine/core/platform/path.h"
#include "fronts/cli/coco_results.h"
#include "fronts/cli/commands/command.h"
#include "fronts/cli/outputs.h"
#include "tools/formats/files.h"
#include "tools/formats/json.h"
#include "tools/train/report/mistake_crops.h"
#include "tools/train/report/report.h"

namespace dusknet {

ModelScores score_on_console(OpenModel& model, const ScoreRequest& request, const ScoreFiles& files) {
  constexpr int kCropsOfAKind = 120;
  const std::string &coco_json = files.coco_json, page = files.mistakes + "/mistakes.html",
                    table = files.mistakes + "/mistakes.csv";
  const Blueprint& blueprint = model.engine.blueprint;
  if (!files.mistakes.empty()) {
    make_room(page);
    make_folder(files.mistakes);
  }
  if (!coco_json.empty()) require_boxes(blueprint, "--coco-json writes boxes");
  make_room(coco_json, ".json");
  std::optional<CocoResults> results;
  ProgressBar reading("reading images"), bar("evaluating");
  ScoreListener listener{.warn = warn, .note = note, .on_reading = std::ref(reading)};
  const Dataset* scored = nullptr;
  std::vector<Mistake> mistakes;
  std::optional<float> threshold;
  if (facts_of(blueprint.task()).has_boxes) threshold = model.threshold(request.threshold);
  listener.on_data = [&](const Dataset& data) {
    scored = &data;
    if (!coco_json.empty()) results.emplace(coco_json, data, data[request.split_name()]);
  };
  listener.on_prediction = [&](const Prediction& prediction, int images) {
    if (results) results->add(prediction, blueprint.outlines() != nullptr);
    if (!files.mistakes.empty() && facts_of(blueprint.task()).lists_mistakes)
      std::ranges::move(mistakes_in((*scored)[request.split_name()], prediction.image, prediction.objects, threshold),
                        std::back_inserter(mistakes));
    bar.update(prediction.image + 1, images);
  };
  Predictor predictor(model.engine.parameters);
  listener.on_end = [&](const Scores& all) {
    if (files.mistakes.empty()) return;
    rank(mistakes);
    const Split& split = (*scored)[request.split_name()];
    if (!facts_of(blueprint.task()).lists_mistakes) {
      constexpr size_t kWorstPhotos = 60;
      write_file(page, page_start("Mistakes") +
                           worst_photos(predictor, split, scored->names, all.misses, kWorstPhotos) + "</html>\n");
      write_keeping_earlier(table, misses_csv(split, all.misses));
      return note(formatted("the worst photos come first in {} and {}", page, table));
    }
    write_file(page, page_start("Mistakes") + crops_html(mistakes, split, scored->names, kCropsOfAKind) + "</html>\n");
    write_keeping_earlier(table, mistakes_csv(mistakes, split, scored->names));  // it may have been ticked off
    note(formatted("{} mistakes; see {} and {}", mistakes.size(), page, table));
  };
  ModelScores scores = score_model(model, predictor, request, listener);
  if (results) results->commit();
  return scores;
}

int run_eval(CLI::App& app, int argc, char** argv) {
  ModelArguments model;
  ScoreRequest request;
  ScoreFiles files;
  bool json = false;
  add_model(app, model);
  add_words_after_model(app, "DATA", request.more_data, "Datasets");
  add_flags(app, evaluate_fields(), request);
  add_tile(app, request.tile, request.tile_size, request.tile_height);
  app.add_option("--names", model.options.names, "The model's class names, one on each line")->type_name("FILE");
  app.add_flag("--json", json, "Print JSON");
  app.add_option("--coco-json", files.coco_json, "Write the detections for COCO's own tools")->type_name("FILE");
  app.add_option("--mistakes", files.mistakes, "Write a page and a CSV of where the model and the labels disagree")
      ->type_name("DIR");
  app.parse(argc, argv);
  take_weights(model, request.more_data, 1);
  request.data = request.more_data[0];
  request.more_data.erase(request.more_data.begin());

  OpenModel opened = model.open();
  const ModelScores scores = score_on_console(opened, request, files);
  const std::unique_ptr<Task> task = make_task(opened.engine.blueprint);
  write_result(json ? json_text(task->scores_json(scores, scores.names), 2) + '\n'
                    : task->scores_text(scores, scores.names));
  return 0;
}

}  // namespace dusknet
