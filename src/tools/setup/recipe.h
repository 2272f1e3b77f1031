// The modern recipe, as cfg keys. docs/training.md gives the reasons for it.
#pragma once

#include "engine/network/blueprint.h"
#include "tools/data/dataset.h"

namespace dusknet {

// Nothing but max_batches depends on `steps`, so a run can settle its length after it has begun.
void set_recipe(NetworkSpec& cfg, const Blueprint& blueprint, const Dataset& data, int batch, int steps);

// For the layers that have `pytorch_names`: how far they may move from what they start with.
// A start from scratch has a `frozen_stride` of 0.
void set_backbone_rates(NetworkSpec& cfg, const Blueprint& blueprint, const Dataset& data, int frozen_stride);

}  // namespace dusknet
