#include "tools/setup/adapt_cfg.h"

#include "engine/core/platform/resources.h"

namespace dusknet {
namespace {

void set_darknet_schedule(NetworkSpec& cfg, const Blueprint& blueprint, const Dataset& data, int steps) {
  const TrainConfig& config = blueprint.training();
  const Schedule& schedule = config.schedule;
  int batch = config.batch;
  if (batch == 1) {  // published files are often left set for prediction
    batch = 64;
    cfg.net.set({{"batch", batch}, {"subdivisions", facts_of(data.task()).recipe().figures().darknet_subdivisions}});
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

// With the image cache, a run then stays under 2 GB. Batch norm needs a few images at a time.
int subdivisions_that_fit(const Blueprint& blueprint, int batch) {
  constexpr size_t kMostTensorBytes = 600 << 20;
  const size_t most = std::min(kMostTensorBytes, available_memory() / 2);
  const size_t per_image =
      sizeof(float) * make_plan(blueprint, blueprint.training().samples(1), {.training = true}).floats;
  int minibatch = batch;
  while (minibatch % 2 == 0 && minibatch > 4 && minibatch * per_image > most) minibatch /= 2;
  return batch / minibatch;
}

// Nothing but max_batches depends on `steps`, so a run can settle its length after it has begun.
void set_optimizer(NetworkSpec& cfg, const Blueprint& blueprint, int batch, int steps) {
  // Adam moves every weight by about the rate, and a large network has more to lose by that.
  constexpr double kSmallNetwork = 4e6;
  double parameters = 0;
  for (int layer = 0; layer < blueprint.size(); ++layer)
    parameters += static_cast<double>(blueprint.weights(layer).values());
  const double rate =
      facts_of(blueprint.task()).recipe().rate(blueprint) * clamped(std::sqrt(kSmallNetwork / parameters), 0.25, 1.0);

  cfg.net.set({{"batch", batch},
               {"subdivisions", subdivisions_that_fit(blueprint, batch)},
               {"max_batches", steps},
               {"learning_rate", formatted("{:.5f}", rate)},
               {"learning_rate_min", formatted("{:.7f}", rate / 100)}});
  cfg.net.set({{"optimizer", "adamw"},
               {"decay", 0.01},
               {"B1", 0.9},
               {"B2", 0.99},
               {"eps", 1e-8},
               {"clip_norm", 10},
               {"ema_decay", 0.999}});
  cfg.net.set({{"policy", "cosine"}, {"burn_in", 30}, {"power", 1}, {"cosine_hold", 0.4}});
}

}  // namespace

void set_mirroring(NetworkSpec& cfg, bool mirrors) {
  cfg.net.set({{"flip", mirrors}});
  if (cfg.net.has("flip_when_safe")) cfg.net.set({{"flip_when_safe", 0}});
}

int usual_steps(const Dataset& data, int batch) {
  constexpr std::int64_t kLeastSteps = 1000;
  const std::int64_t epochs = facts_of(data.task()).recipe().figures().epochs;
  return static_cast<int>(round_up<std::int64_t>(std::max(epochs * data.train.size() / batch, kLeastSteps), 100));
}

Blueprint adapt_cfg(NetworkSpec cfg, const Blueprint& blueprint, const Dataset& data, const AdaptOptions& options) {
  for (const int head : blueprint.heads()) blueprint.head(head).require_trainable();
  const Recipe& recipe = facts_of(blueprint.task()).recipe();
  if (options.darknet_recipe) {
    set_darknet_schedule(cfg, blueprint, data, options.steps);
  } else {
    const int batch = options.batch > 0 ? options.batch : recipe.figures().batch;
    set_optimizer(cfg, blueprint, batch, options.steps > 0 ? options.steps : usual_steps(data, batch));
    recipe.write_training(cfg, blueprint, data, options.trained);
  }
  if (options.flip) set_mirroring(cfg, *options.flip);
  recipe.write_outputs(cfg, blueprint, data, options.trained);

  Blueprint result = blueprint.rebuilt(cfg);
  if (const int classes = result.classes(); classes != data.classes()) {
    fail(ErrorKind::cfg, {blueprint.file()},
         "would have {} outputs for {} classes; end it with [avgpool] or [connected] before [softmax]", classes,
         data.classes());
  }
  return result;
}

void set_backbone_rates(NetworkSpec& cfg, const Blueprint& blueprint, const Dataset& data, int frozen_stride) {
  const bool pretrained = frozen_stride > 0;
  // With few examples, the full rate wears away what the backbone knew before it can be replaced.
  constexpr double kEnoughExamples = 3000, kLeastShare = 0.1;
  double examples = 0;
  for (const int count : data.train.class_counts(data.classes(), data.task())) examples += count;
  const double share = pretrained ? clamped(examples / kEnoughExamples, kLeastShare, 1.0) : 1;

  // The first layers find edges, which suit any photo.
  const std::vector<LayerInfo> infos = blueprint.infer_shapes(blueprint.input());
  int last_early = -1, last = -1;
  for (int layer = 0; layer < blueprint.size(); ++layer) {
    if (blueprint.layer(layer).start.pytorch_names.empty()) continue;
    cfg.layers[layer].set({{"learning_rate", formatted("{:.2g}", share)}});
    if (cfg.layers[layer].has("stopbackward")) cfg.layers[layer].set({{"stopbackward", 0}});
    last = layer;
    if (infos[layer].output.w * frozen_stride >= blueprint.input().w) last_early = layer;
  }
  // A fresh head's first gradients are noise, so it learns alone until they mean something.
  constexpr int kHeadsOwnSteps = 60;
  if (pretrained && last > last_early && !blueprint.is_detector())
    cfg.layers[last].set({{"stopbackward", kHeadsOwnSteps}});
  if (pretrained && last_early >= 0) cfg.layers[last_early].set({{"stopbackward", 1}});
}

}  // namespace dusknet
