#include "engine/network/train_config.h"

#include <cmath>
#include <numbers>

#include "engine/core/window.h"

namespace dusknet {
namespace {

Schedule read_schedule(const Keys& keys) {
  Schedule schedule{};
  schedule.learning_rate = keys.real("learning_rate", 0.001F, {0});
  schedule.power = keys.real("power", 4);
  schedule.scale = keys.real("scale", 1);
  schedule.gamma = keys.real("gamma", 1);
  schedule.least_rate = keys.real("learning_rate_min", 1e-5F, {0});
  schedule.policy = keys.choice("policy", Policy::constant,
                                {"constant", "steps", "step", "exp", "poly", "sigmoid", "sgdr", "cosine"});
  schedule.hold = keys.real("cosine_hold", 0, {0, 0.99});
  schedule.max_batches = keys.integer("max_batches", 0, {0});
  schedule.burn_in = keys.integer("burn_in", 0, {0});
  schedule.step = keys.integer("step", 1, {1});
  schedule.cycle = keys.integer("sgdr_cycle", std::max(schedule.max_batches, 1), {1});
  schedule.cycle_growth = keys.integer("sgdr_mult", 2, {1});
  schedule.steps = keys.integers("steps");
  schedule.scales = keys.reals("scales");
  if (schedule.policy == Policy::steps && (schedule.steps.empty() || schedule.scales.size() < schedule.steps.size())) {
    keys.reject("policy", "policy=steps needs a list 'steps', and a list 'scales' with a factor for each");
  }
  if ((schedule.policy == Policy::poly || schedule.policy == Policy::cosine) && schedule.max_batches == 0)
    keys.reject("policy",
                formatted("policy={} needs max_batches", schedule.policy == Policy::poly ? "poly" : "cosine"));
  return schedule;
}

OptimizerOptions read_optimizer(const Keys& keys) {
  constexpr Range kBeta{0, 0.999999};
  const OptimizerOptions options{
      .kind = keys.choice("optimizer", keys.flag("adam") ? OptimizerKind::adam : OptimizerKind::sgd,
                          {"sgd", "adam", "adamw"}),
      .momentum = keys.real("momentum", 0.9F, {0, 1}),
      .decay = keys.real("decay", 0.0001F, {0}),
      .beta1 = keys.real("B1", 0.9F, kBeta),
      .beta2 = keys.real("B2", 0.999F, kBeta),
      .epsilon = keys.real("eps", 1e-6F, {1e-30}),
      .clip_norm = keys.real("clip_norm", 0, {0}),
      .ema_decay = keys.real("ema_decay", 0, kBeta),
      .whitens = keys.flag("whiten_gradients")};
  if (options.whitens && options.kind != OptimizerKind::adamw)
    keys.reject("whiten_gradients", "whiten_gradients=1 needs optimizer=adamw; set that, or remove this line");
  return options;
}

Augmentation read_augmentation(const Keys& keys, int width) {
  const auto crop = [&](const char* pixels_key, const char* ratio_key, float fallback) {
    const float side = static_cast<float>(width), ratio = keys.real(ratio_key, fallback, {0.001, 1000});
    return keys.real(pixels_key, ratio * side, {1, 1 << 20}) / side;
  };
  constexpr Range kFactor{0.01, 100};
  const Augmentation augmentation{.flip = keys.integer("flip", 1) != 0,
                                  .flip_when_safe = keys.flag("flip_when_safe"),
                                  .mixup = keys.flag("mixup"),
                                  .cutmix = keys.flag("cutmix"),
                                  .mosaic = keys.flag("mosaic"),
                                  .hue = keys.real("hue", 0, {-1, 1}),
                                  .saturation = keys.real("saturation", 1, kFactor),
                                  .exposure = keys.real("exposure", 1, kFactor),
                                  .angle = keys.real("angle", 0),
                                  .aspect = keys.real("aspect", 1, kFactor),
                                  .label_smoothing = keys.real("label_smooth_eps", 0, {0, 1}),
                                  .min_crop = crop("min_crop", "min_ratio", 1),
                                  .max_crop = crop("max_crop", "max_ratio", 2),
                                  .min_visible = keys.real("min_visible", 0, {0, 1}),
                                  .window = {.width = keys.integer("window_width", 0, {0, kMaxSide}),
                                             .height = keys.integer("window_height", 0, {0, kMaxSide})}};
  if ((augmentation.window.width == 0) != (augmentation.window.height == 0))
    keys.reject("window_width", "give both window_width and window_height");
  keys.accept_unused({"mosaic_bound"});  // boxes are always cut to their own tile
  return augmentation;
}

}  // namespace

TrainConfig read_train_config(const Keys& keys, int width) {
  TrainConfig config{.batch = keys.integer("batch", 1, {1, 1 << 20}),
                     .subdivisions = keys.integer("subdivisions", 1, {1, 1 << 20}),
                     .schedule = read_schedule(keys),
                     .optimizer = read_optimizer(keys),
                     .augmentation = read_augmentation(keys, width),
                     .mosaic_until = keys.real("mosaic_until", 1, {0, 1}),
                     .whole_every = keys.integer("whole_every", 0, {0}),
                     .resize_step = keys.integer("resize_step", 32, {1, 1024}),
                     .kept_views = keys.integer("kept_views", 0, {0, 1024}),
                     .folds = keys.integer("folds", 0, {0, 100}),
                     .balances_classes = keys.flag("balance_classes")};
  if (config.folds == 1 || (config.folds > 0 && config.kept_views == 0))
    keys.reject("folds", "folds must be at least 2, and needs kept_views");
  if (config.batch % config.subdivisions != 0) {
    keys.reject("subdivisions", formatted("subdivisions={} must divide batch={}", config.subdivisions, config.batch));
    config.subdivisions = config.batch;
  }
  keys.warn_if_set({"blur", "gaussian_noise", "ema_alpha", "adversarial_lr", "attention", "track", "contrastive",
                    "unsupervised", "dynamic_minibatch", "weights_reject_freq", "equidistant_point",
                    "badlabels_rejection_percentage", "num_sigmas_reject_badlabels", "try_fix_nan"});
  keys.accept_unused({"time_steps", "loss_scale", "augment_speed", "sequential_subdivisions", "contrastive_jit_flip",
                      "contrastive_color", "seen", "max_epochs", "max_chart_loss", "optimized_memory",
                      "workspace_size_limit_MB", "use_cuda_graph", "cudnn_half"});
  return config;
}

Augmentation TrainConfig::augmentation_at(int step) const {
  Augmentation options = augmentation;
  if (mosaic_until < 1 && step > static_cast<double>(mosaic_until) * schedule.max_batches) options.mosaic = false;
  options.whole_photos = shows_whole_photos(step);
  return options;
}

float Schedule::rate(int n) const {
  const auto times = [&](double factor) { return static_cast<float>(learning_rate * factor); };
  const double warm_up = n < burn_in ? std::pow(static_cast<double>(n) / burn_in, power) : 1;
  // From the full rate at 0 to the least at 1.
  const auto cosine = [&](double progress) {
    return least_rate + (learning_rate - least_rate) * ((1 + std::cos(std::numbers::pi * progress)) / 2);
  };
  if (policy == Policy::cosine)
    return static_cast<float>(warm_up *
                              cosine(clamped((static_cast<double>(n) / max_batches - hold) / (1 - hold), 0.0, 1.0)));
  if (n < burn_in) return times(warm_up);
  switch (policy) {
    case Policy::steps: {
      double factor = 1;
      for (size_t i = 0; i < steps.size() && steps[i] <= n; ++i) factor *= scales[i];
      return times(factor);
    }
    case Policy::step: return times(std::pow(scale, n / step));
    case Policy::exp: return times(std::pow(gamma, n));
    case Policy::poly: return times(std::pow(std::max(0.0, 1 - static_cast<double>(n) / max_batches), power));
    case Policy::sigmoid: return times(1 / (1 + std::exp(static_cast<double>(gamma) * (n - step))));
    case Policy::sgdr: {
      double start = 0, length = cycle;
      while (start + length < n) {
        start += length;
        length *= cycle_growth;
      }
      return static_cast<float>(cosine((n - start) / length));
    }
    default: return learning_rate;
  }
}

}  // namespace dusknet
