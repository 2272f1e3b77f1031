#include "tools/setup/recipe.h"

#include <algorithm>

#include "engine/core/platform/resources.h"
#include "engine/network/plan.h"
#include "engine/network/train_config.h"

namespace dusknet {
namespace {

// sqrt(area) as a share of the picture's, for the box that `rank` of all are smaller than.
float object_side(const Split& split, double rank) {
  std::vector<float> areas;
  for (const Example& example : split.examples) {
    for (const Label& truth : example.truths) areas.push_back(area(truth.box));
  }
  if (areas.empty()) return 1;
  const auto chosen = areas.begin() + static_cast<ptrdiff_t>(rank * static_cast<double>(areas.size()));
  std::ranges::nth_element(areas, chosen);
  return std::sqrt(*chosen);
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

}  // namespace

void set_recipe(NetworkSpec& cfg, const Blueprint& blueprint, const Dataset& data, int batch, int steps) {
  // Adam moves every weight by about the rate, and a large network has more to lose by that.
  constexpr double kRate = 0.002, kSmallNetwork = 4e6;
  double parameters = 0;
  for (int layer = 0; layer < blueprint.size(); ++layer)
    parameters += static_cast<double>(blueprint.weights(layer).values());
  const double rate = kRate * clamped(std::sqrt(kSmallNetwork / parameters), 0.25, 1.0);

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
  // A mirror turns a left arrow into a right one, and b into d, and no name is sure to say so.
  cfg.net.set({{"flip", blueprint.is_detector() && data.classes() == 1 ? 1 : 0}});
  if (!blueprint.is_detector()) return;

  // Mosaics cut large objects up, and add nothing to their variety.
  constexpr float kLargeObject = 0.4F;
  cfg.net.set({{"mosaic", object_side(data.train, 0.5) < kLargeObject ? 1 : 0}});
  cfg.net.set({{"mosaic_until", 0.85}, {"min_visible", 0.3}, {"saturation", 1.4}, {"exposure", 1.3}, {"hue", 0.015}});
  const bool matched = std::ranges::all_of(blueprint.heads(), [&](int head) {
    return head > 0 && !blueprint.head(head).is_region() && blueprint.layer(head - 1).kind == "convolutional";
  });
  const bool windows = blueprint.training().augmentation.window.width > 0;
  // Whitening helps the detectors that train on windows. Small networks that start from nothing do worse with it.
  if (windows) cfg.net.set({{"whiten_gradients", 1}});
  for (const int head : blueprint.heads()) {
    // A window is filled at any zoom, where a whole photo that is shrunk leaves a border with nothing to learn from.
    cfg.layers[head].set({{"jitter", windows ? 0.2 : 0.1}, {"resize", windows ? 1.6 : 1.33}, {"random", 0}});
    if (!matched) continue;
    cfg.layers[head - 1].set({{"activation", "logistic"}});
    cfg.layers[head].set({{"loss", "matched"}, {"new_coords", 1}, {"scale_x_y", 2}});
    cfg.layers[head].set({{"iou_normalizer", 4}, {"obj_normalizer", 1}, {"cls_normalizer", 2}});
  }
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
  int last_early = -1;
  for (int layer = 0; layer < blueprint.size(); ++layer) {
    if (blueprint.layer(layer).start.pytorch_names.empty()) continue;
    cfg.layers[layer].set({{"learning_rate", formatted("{:.2g}", share)}});
    if (cfg.layers[layer].has("stopbackward")) cfg.layers[layer].set({{"stopbackward", 0}});
    if (infos[layer].output.w * frozen_stride >= blueprint.input().w) last_early = layer;
  }
  if (pretrained && last_early >= 0) cfg.layers[last_early].set({{"stopbackward", 1}});
}

}  // namespace dusknet
