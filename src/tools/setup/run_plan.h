// Settles all that a request leaves open.
#pragma once

#include "tools/model/model_files.h"
#include "tools/model/open_model.h"
#include "tools/setup/run_request.h"
#include "tools/setup/start.h"

namespace dusknet {

struct RunPlan {
  Blueprint blueprint;
  Start start;
  Dataset data;  // decoded, and split
  RunPhotos photos;
  int stop_at = 0;     // 0 means max_batches
  double seconds = 0;  // that the schedule is to be fitted into, if positive
  int most_steps = 0;
  double download_seconds = 0;
  bool is_timed = false;     // its length has been settled for the time, and stays
  std::string choices = {};  // the flags that would make the same choices again
};

// Reads the data and, where there is no cfg, writes one for it. `request` is resolved. Nothing if it was told to stop.
std::optional<RunPlan> plan_run(const RunRequest& request, Communicator& ranks);

// A run's photos: decoding them, and keeping its scores honest about which it has learnt from.

// Decodes the photos for a network like `blueprint`, and settles the validation set. Nothing if it was told to stop.
std::optional<RunPhotos> load_photos(Dataset& data, const Blueprint& blueprint, const Start& start,
                                     const RunRequest& request);

// Makes a model that was made for inference fit to train: an imported one, with its batch norm folded away and perhaps
// with heads that have no loss.

// Whether a model needs that: it has no batch norm, and either no schedule or heads with no loss.
bool is_for_inference(const Blueprint& blueprint);

// Returns the same model, for the same classes. Its first layers are frozen, and the others have batch norm again,
// measured on training samples so that the outputs stay as they were. Each [anchor_free] becomes a [yolo], so it is a
// Darknet model. `sized` is its cfg with the run's size.
ModelFiles made_trainable(const ModelFiles& files, const Blueprint& sized, const Dataset& data, int frozen_stride);

}  // namespace dusknet
