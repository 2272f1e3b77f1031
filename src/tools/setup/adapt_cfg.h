// Rewrites a cfg for a dataset.
#pragma once

#include "engine/network/blueprint.h"
#include "engine/network/train_config.h"
#include "tools/data/anchors.h"

namespace dusknet {

// As many as the last head has, in its unit: pixels, or cells for [region].
Anchors fit_anchors(const Split& split, const Blueprint& blueprint);

// The length of a run that is given none.
int usual_steps(const Dataset& data, int batch);

struct AdaptOptions {
  bool darknet_recipe = false;  // keep the template's optimiser and losses
  int batch = 0;                // 0 means the recipe's usual
  int steps = 0;                // 0 lets the length follow from the dataset's size
  bool keeps_anchors = false;   // since trained heads will be loaded, which mean nothing under others
  std::optional<bool> flip = {};
};

// Sets the classes, filters, anchors, recipe and schedule in `cfg`, which is a copy of the blueprint's spec.
Blueprint adapt_cfg(NetworkSpec cfg, const Blueprint& blueprint, const Dataset& data, const AdaptOptions& options);

}  // namespace dusknet
