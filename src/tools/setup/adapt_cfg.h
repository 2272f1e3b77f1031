// Rewrites a cfg for a dataset.
#pragma once

#include "engine/network/train_config.h"
#include "tools/tasks/task.h"

namespace dusknet {

// As --flip and --no-flip ask.
void set_mirroring(NetworkSpec& cfg, bool mirrors);

// The length of a run that is given none.
int usual_steps(const Dataset& data, int batch);

struct AdaptOptions {
  bool darknet_recipe = false;  // keep the template's optimiser and losses
  int batch = 0;                // 0 means the recipe's usual
  int steps = 0;                // 0 lets the length follow from the dataset's size
  bool trained = false;         // the outputs' weights will be loaded
  std::optional<bool> flip = {};
};

// Sets the classes, filters, anchors, recipe and schedule in `cfg`, which is a copy of the blueprint's spec.
Blueprint adapt_cfg(NetworkSpec cfg, const Blueprint& blueprint, const Dataset& data, const AdaptOptions& options);

// For the layers that have `pytorch_names`: how far they may move from what they start with.
// A start from scratch has a `frozen_stride` of 0.
void set_backbone_rates(NetworkSpec& cfg, const Blueprint& blueprint, const Dataset& data, int frozen_stride);

}  // namespace dusknet
