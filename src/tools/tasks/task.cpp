#include "tools/tasks/task.h"

#include <algorithm>

#include "tools/formats/json.h"
#include "tools/vision/drawing.h"

namespace dusknet {

const char* metric_name(Metric metric) {
  return std::array{"top1", "map50_darknet", "map50_95", "skill", "mean_iou"}[static_cast<size_t>(metric)];
}

void Task::draw(Bitmap& canvas, std::span<const TrackedObject> objects, const Mask& /*mask*/,
                const Names& names) const {
  draw_objects(canvas, objects, names);
}

std::string Task::scores_text(const Scores& scores, const Names& names) const {
  std::string text = formatted("{:<{}}", "name", name_width(names));
  for (const std::string& column : scores.columns) text += formatted(" {:>12}", column);
  for (const auto& [id, row] : scores.rows) {
    text += formatted("\n{:<{}}", names[id], name_width(names));
    for (const double value : row) text += formatted(" {:>12.4g}", value);
  }
  return text + formatted("\n\n{} {:.4f} on {} images\n", metric_name(metric()), scores.value, scores.images);
}

Json Task::scores_json(const Scores& scores, const Names& names) const {
  Json all{{metric_name(metric()), six_places(scores.value)}, {"images", scores.images}};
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

std::unique_ptr<Task> make_task(const Blueprint& blueprint) {
  constexpr MakeTask* kMakers[] = {classifying, detecting, regressing, segmenting};
  return kMakers[static_cast<size_t>(blueprint.task())](blueprint);
}

void require_task(const Blueprint& blueprint, TaskKind needed, std::string_view reason) {
  if (blueprint.task() != needed)
    fail(ErrorKind::argument, {blueprint.file()}, "is {}, and {}", make_task(blueprint)->title(), reason);
}

DataRequest request_for(const Blueprint& blueprint) {
  return {.cfg = blueprint.file(),
          .task = blueprint.task(),
          .task_is_open = blueprint.task_is_open(),
          .output = blueprint.output(),
          .classes = blueprint.classes(),
          .channels = blueprint.input().c,
          .needed = {blueprint.input().w, blueprint.input().h}};
}

}  // namespace dusknet
