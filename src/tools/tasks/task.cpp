#include "tools/tasks/task.h"

#include <algorithm>

#include "tools/formats/json.h"
#include "tools/vision/drawing.h"

namespace dusknet {

void Task::draw(Bitmap& canvas, std::span<const TrackedObject> objects, const Mask& /*mask*/,
                const Names& names) const {
  draw_objects(canvas, objects, names);
}

std::string Task::table_text(const Scores& scores, const Names& names) {
  std::string text = formatted("{:<{}}", "name", name_width(names));
  for (const std::string& column : scores.columns) text += formatted(" {:>12}", column);
  for (const auto& [id, row] : scores.rows) {
    text += formatted("\n{:<{}}", names[id], name_width(names));
    for (const double value : row) text += formatted(" {:>12.4g}", value);
  }
  return text + "\n\n";
}

std::string Task::scores_text(const Scores& scores, const Names& names) const {
  return table_text(scores, names) + formatted("{} {:.4f} on {} images\n", metric().name, scores.value, scores.images);
}

std::string Task::headline(const Scores& scores, const Names& /*names*/) const {
  return formatted("{} {:.3f}", metric().name, scores.value);
}

Json Task::scores_json(const Scores& scores, const Names& names) const {
  Json all{{metric().name, six_places(scores.value)}, {"images", scores.images}};
  for (const auto& [id, row] : scores.rows) {
    Json own{{"class_id", id}, {"name", names[id]}};
    for (size_t i = 0; i < row.size(); ++i) own[scores.columns[i]] = seven_digits(row[i]);
    all["classes"].push_back(own);
  }
  return all;
}

size_t Task::name_width(const Names& names) {
  return std::max<size_t>(std::ranges::max(names, {}, &std::string::size).size(), 5);
}

float Task::finite(float output) {
  if (!std::isfinite(output))
    fail(ErrorKind::weights, {},
         "the network's output is not finite; its weights are for another cfg, or have diverged");
  return output;
}

void Task::check_keys(const Warn& warn) const {
  const Augmentation& mixing = blueprint_.training().augmentation;
  if (mixing.cutmix || mixing.mixup || mixing.mosaic)
    warn(located({blueprint_.file()}, "cutmix, mixup and mosaic are for classifiers and detectors, and are ignored"));
}

void Task::select(Answer& answer, const PredictOptions& options) const {
  std::erase_if(answer.objects, [&](const Detection& object) { return !options.keeps(object.class_id); });
}

void Task::fill_in(Evaluation& result, const Scores& scores) const {
  const std::map<std::string, double ClassEvaluation::*> columns{{"iou", &ClassEvaluation::iou},
                                                                 {"precision", &ClassEvaluation::precision},
                                                                 {"recall", &ClassEvaluation::recall},
                                                                 {"mean_error", &ClassEvaluation::mean_error},
                                                                 {"guess_error", &ClassEvaluation::guess_error}};
  for (const auto& [id, row] : scores.rows) {
    for (size_t i = 0; i < row.size(); ++i) result.classes[id].*columns.at(scores.columns[i]) = row[i];
  }
  result.*metric().value = scores.value;
}

const TaskFacts& facts_of(TaskKind task) {
  constexpr const TaskFacts* kInOrder[] = {&kClassifying, &kDetecting, &kRegressing, &kSegmenting};
  return *kInOrder[static_cast<size_t>(task)];
}

void require_boxes(const Blueprint& blueprint, std::string_view reason) {
  if (!facts_of(blueprint.task()).has_boxes) require_task(blueprint, TaskKind::detect, reason);
}

void require_task(const Blueprint& blueprint, TaskKind needed, std::string_view reason) {
  if (blueprint.task() != needed)
    fail(ErrorKind::argument, {blueprint.file()}, "is {}, and {}", facts_of(blueprint.task()).title, reason);
}

DataRequest request_for(const Blueprint& blueprint) {
  return {.cfg = blueprint.file(),
          .task = blueprint.task(),
          .task_is_open = blueprint.task_is_open(),
          .output = blueprint.output(),
          .classes = blueprint.classes(),
          .channels = blueprint.input().c,
          .needed = {blueprint.input().w, blueprint.input().h},
          .outlines = blueprint.outlines() != nullptr};
}

}  // namespace dusknet
