#include "tools/setup/start.h"

#include "engine/core/platform/path.h"
#include "engine/core/stopwatch.h"
#include "engine/core/text.h"
#include "tools/data/layout/folders.h"

namespace dusknet {

const BuiltinModel& choose_model(const RunRequest& request, TaskKind task) {
  if (!request.model.empty()) return builtin_model(request.model);
  if (request.weights.empty()) return builtin_model(facts_of(task).usual_model);
  const BuiltinModel* chosen = nullptr;
  for (const BuiltinModel& model : builtin_models()) {
    if (facts_of(model.task).has_boxes == facts_of(task).has_boxes &&
        (chosen == nullptr || request.weights == model.weights))
      chosen = &model;
  }
  return *chosen;
}

Start StartFinder::usual(TaskKind task) {
  const BuiltinModel& model = choose_model(request_, task);
  const char* whole_model = facts_of(task).usual_start;
  try {
    if (whole_model != nullptr && request_.model.empty()) return find(whole_model);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::io || request_.should_stop()) throw;
    request_.options.on_warning(formatted("{}. This run starts from {} instead, which learns far less in a short time",
                                          error.what(), model.name));
    Start start = find(model.weights);
    start.stands_in_for = whole_model;
    return start;
  }
  return find(model.weights);
}

std::optional<Start> StartFinder::if_at_hand(const BuiltinModel& model, const char* otherwise) {
  try {
    return find(model.weights);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::io || request_.should_stop()) throw;
    request_.options.on_warning(
        formatted("{}. This run starts from {} instead, which needs more photos", error.what(), otherwise));
    return std::nullopt;
  }
}

Start StartFinder::find(const std::string& weights, const std::string& weights_cfg) {
  if (weights.empty() || weights == "none") {
    if (!weights_cfg.empty())
      fail(ErrorKind::argument, {weights_cfg}, "is named as the weights' cfg, but there are no weights");
    return {};
  }
  Options options{.on_warning = request_.options.on_warning,
                  .normalization = request_.options.normalization,
                  .layers = request_.options.layers,
                  .outputs = request_.options.outputs,
                  .crop = request_.options.crop,
                  .lenient = request_.options.lenient};

  if (request_.options.fetch) {
    options.fetch = [&](const Download& download) {
      const Stopwatch clock;
      const int status = request_.options.fetch(download);
      download_seconds += clock.seconds();
      return status;
    };
  }
  Start start{.name = weights};
  if (is_hub_model(weights)) {
    start.backbone =
        fetch_backbone(weights, {.fetch = options.fetch, .note = request_.on_note, .warn = options.on_warning});
    start.weights = start.backbone->weights;
  } else if (!weights_cfg.empty() && is_file(weights)) {
    start.model = find_model(weights_cfg, weights, options);
  } else if (!is_file(weights) || std::ranges::count(split(".onnx .pt .pth", " "), lower_extension(weights)) > 0) {
    start.model = find_model(weights, "", options, request_.on_note, /*for_training=*/true);
  } else if (const std::string cfg = Path(weights).replace_filename("model.cfg");
             is_file(cfg) && weights.ends_with(".weights") &&
             is_file(Path(weights).replace_filename("classes.names")) &&
             (Path(weights).stem() == "best" || Path(weights).stem() == "last")) {
    start.model = find_model(cfg, weights, options);  // a run's, named by one of its files
  } else {
    start.weights = weights;
  }
  return start;
}

}  // namespace dusknet
