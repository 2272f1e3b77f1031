#include "tools/setup/adapt_cfg.h"
#include "tools/setup/recipe.h"

namespace dusknet {
namespace {

void set_darknet_schedule(NetworkSpec& cfg, const Blueprint& blueprint, const Dataset& data, int steps) {
  const TrainConfig config = blueprint.training();
  const Schedule& schedule = config.schedule;
  int batch = config.batch;
  if (batch == 1) {  // published files are often left set for prediction
    batch = 64;
    cfg.net.set({{"batch", batch}, {"subdivisions", blueprint.is_detector() ? 8 : 4}});
  }
  if (steps == 0) steps = usual_steps(data, batch);
  const auto tenths = [&](std::int64_t count) { return std::max<std::int64_t>(steps * count / 10, 1); };

  cfg.net.set({{"max_batches", steps}, {"burn_in", std::min(steps / 10, 1000)}});
  if (schedule.policy == Policy::sgdr) {
    cfg.net.set({{"sgdr_cycle", steps}});
  } else if (schedule.policy != Policy::poly) {
    cfg.net.set({{"policy", "steps"}, {"steps", formatted("{},{}", tenths(8), tenths(9))}, {"scales", ".1,.1"}});
  }
}

void set_heads(NetworkSpec& cfg, const Blueprint& blueprint, const Dataset& data, bool keeps_anchors) {
  const Anchors anchors = keeps_anchors ? Anchors() : fit_anchors(data.train, blueprint);
  std::string counts;
  for (const int count : data.train.class_counts(data.classes(), data.task()))
    counts += formatted("{}{}", counts.empty() ? "" : ",", count);
  for (const int layer : blueprint.heads()) {
    const HeadLayer& head = blueprint.head(layer);
    cfg.layers[layer].set({{"classes", data.classes()}});
    if (head.anchor_count() == std::ssize(anchors.boxes))
      cfg.layers[layer].set({{"anchors", anchors.text(!head.is_region())}});
    if (cfg.layers[layer].has("counters_per_class")) cfg.layers[layer].set({{"counters_per_class", counts}});
  }
}

}  // namespace

int usual_steps(const Dataset& data, int batch) {
  constexpr std::int64_t kLeastSteps = 1000;
  const std::int64_t epochs = data.task() == TaskKind::detect ? 100 : 30;
  return static_cast<int>(round_up<std::int64_t>(std::max(epochs * data.train.size() / batch, kLeastSteps), 100));
}

Anchors fit_anchors(const Split& split, const Blueprint& blueprint) {
  const HeadLayer& head = blueprint.head(blueprint.heads().back());
  const Shape unit =
      head.is_region() ? blueprint.infer_shapes(blueprint.input())[blueprint.heads().back()].output : blueprint.input();
  return fit_anchors(box_sizes(split, {unit.w, unit.h}, blueprint.letterbox()), head.anchor_count());
}

Blueprint adapt_cfg(NetworkSpec cfg, const Blueprint& blueprint, const Dataset& data, const AdaptOptions& options) {
  for (const int head : blueprint.heads()) blueprint.head(head).require_trainable();
  if (options.darknet_recipe) {
    set_darknet_schedule(cfg, blueprint, data, options.steps);
  } else {
    const int usual_batch = blueprint.is_detector() ? 16 : 32, batch = options.batch > 0 ? options.batch : usual_batch;
    set_recipe(cfg, blueprint, data, batch, options.steps > 0 ? options.steps : usual_steps(data, batch));
  }
  if (options.flip) cfg.net.set({{"flip", *options.flip ? 1 : 0}});
  if (blueprint.is_detector()) set_heads(cfg, blueprint, data, options.keeps_anchors);
  const std::vector<int> layers = blueprint.class_layers();
  for (size_t i = 0; i < layers.size(); ++i) {
    const std::int64_t outputs =
        blueprint.is_detector() ? blueprint.head(blueprint.heads()[i]).channels_for(data.classes()) : data.classes();
    cfg.layers[layers[i]].set({{blueprint.layer(layers[i]).kind == "connected" ? "output" : "filters", outputs}});
  }
  Blueprint result = blueprint.rebuilt(cfg);
  if (const int classes = result.classes(); classes != data.classes()) {
    fail(ErrorKind::cfg, {blueprint.file()},
         "would have {} outputs for {} classes; end it with [avgpool] or [connected] before [softmax]", classes,
         data.classes());
  }
  return result;
}

}  // namespace dusknet
