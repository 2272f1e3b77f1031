// How a cfg says to train: the keys of [net] that prediction does not read.
#pragma once

#include <vector>

#include "engine/core/preparation.h"
#include "engine/formats/keys.h"

namespace dusknet {

enum class Policy { constant, steps, step, exp, poly, sigmoid, sgdr, cosine };

struct Schedule {
  float learning_rate, power, scale, gamma, least_rate;
  float hold;  // the share of the steps before a cosine begins to fall
  Policy policy;
  int max_batches, burn_in, step, cycle, cycle_growth;
  std::vector<int> steps;
  std::vector<float> scales;

  // The learning rate of the update that ends step number `n`, counted from 1.
  float rate(int n) const;
};

enum class OptimizerKind { sgd, adam, adamw };

struct OptimizerOptions {
  OptimizerKind kind;
  float momentum, decay, beta1, beta2, epsilon;
  float clip_norm, ema_decay;  // 0 for none
  bool whitens;
};

struct TrainConfig {
  int batch, subdivisions;
  Schedule schedule;
  OptimizerOptions optimizer;
  Augmentation augmentation;
  float mosaic_until;  // a share of max_batches
  int whole_every;     // steps between those that show whole photos in place of windows; or 0
  int resize_step;
  int kept_views;         // of each photo, for which the frozen layers run once; or 0
  int folds;              // of a cross-validation, where there is no validation set; or 0
  bool balances_classes;  // in the samples, and in the score
  float random;           // the largest factor of multi-scale training, or 0

  Shape sample;  // before any `random`: the window, or else the network's input
  Shape whole;   // in the steps that show whole photos, or as much of them as can be afforded

  bool shows_whole_photos(int step) const { return whole_every > 0 && step % whole_every == whole_every - 1; }
  Augmentation augmentation_at(int step) const;
  Shape samples(int count) const { return {count, sample.c, sample.h, sample.w}; }
  int minibatch() const { return batch / subdivisions; }
};

// Only what [net] says; Blueprint fills in what follows from the layers. `width` is the cfg's own.
TrainConfig read_train_config(const Keys& keys, int width);

}  // namespace dusknet
