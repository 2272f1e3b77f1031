// Makes a model that was made for inference fit to train: an imported one, with its batch norm folded away and perhaps
// with heads that have no loss.
#pragma once

#include "tools/model/model_files.h"
#include "tools/model/open_model.h"

namespace dusknet {

// Whether a model needs that: it has no batch norm, and either no schedule or heads with no loss.
bool is_for_inference(const Blueprint& blueprint);

// The same model, for the same classes. Its first layers are frozen, and the others have batch norm again, measured on
// training samples so that the outputs stay as they were. Each [anchor_free] becomes a [yolo], so it is a Darknet
// model. `sized` is its cfg with the run's size.
ModelFiles made_trainable(const ModelFiles& files, const Blueprint& sized, const Dataset& data, int frozen_stride);

}  // namespace dusknet
