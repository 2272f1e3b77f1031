// How a cfg says to train: the keys of [net] that the engine does not read.
#pragma once

#include <vector>

#include "engine/core/augmentation.h"
#include "engine/network/blueprint.h"

namespace dusknet {

enum class Policy { constant, steps, step, exp, poly, sigmoid, sgdr, cosine };

struct Schedule {
  float learning_rate, power, scale, gamma, least_rate;
  float hold;  // the share of the steps before a cosine begins to fall
  Policy policy;
  int max_batches, burn_in, step, cycle, cycle_growth;
  std::vector<int> steps;
  std::vector<float> scales;

  // For the update that ends step number `n`, counted from 1.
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
  int resize_step;
  float random;  // the largest factor of multi-scale training, or 0

  Augmentation augmentation_at(int step) const;
  // Of that many training samples, before any `random`.
  Shape samples(const Blueprint& blueprint, int count) const;
  int minibatch() const { return batch / subdivisions; }
};

// Blueprints whose [net] is checked whole. What is wrong with the training keys goes to their TrainingNotes.
Blueprint parse_network(std::string_view text, const std::string& file, const Warn& warn, Size size = {});
Blueprint load_network(const std::string& path, const Warn& warn, Size size = {});

// Writes the task in, where the cfg leaves it open and would be taken for another.
Blueprint with_task(Blueprint blueprint, std::optional<TaskKind> task);

TrainConfig train_config(const Blueprint& blueprint);
// Only what [net] says. `width` is the cfg's own.
TrainConfig read_train_config(const Keys& keys, int width);

}  // namespace dusknet
