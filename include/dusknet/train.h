// A whole training run, as `dusknet train` does it. docs/training.md describes the run and its files.
#pragma once

#include <cstdint>
#include <optional>

#include "dusknet/api.h"
#include "dusknet/options.h"

namespace dusknet {

struct TrainProgress {
  int step = 0, last_step = 0;
  double loss = 0;  ///< Of this step, for an image.
  double learning_rate = 0;
  std::optional<double> score;  ///< Top-1 accuracy or Darknet's mAP, if this step was validated.
};

struct TrainOptions {
  std::string out = {};          ///< The run's folder; by default runs/<the cfg's name>.
  std::string weights = {};      ///< Start from a whole model, or from its first layers.
  std::string weights_cfg = {};  ///< The cfg that those were trained with, if it is another.
  bool resume = false;           ///< Continue from the folder's checkpoint, with its weights and seed.
  int steps = 0;                 ///< Stop after this step; 0 means max_batches.
  std::uint64_t seed = 0;        ///< Up to 2^53.
  int validate_every = 0;        ///< 0 keeps validation under a tenth of the time.
  int save_every = 100;
  int cache_mb = 1024;  ///< Of decoded images.
  /// After each step. Returning false saves the run and stops it.
  std::function<bool(const TrainProgress&)> on_step = nullptr;
  /// Asked often, also while images are read and during validation. Returning true does the same.
  std::function<bool()> should_stop = nullptr;
};

/// `data` is a Darknet .data file or a folder. The callbacks run on the caller's thread. Returns the last step's
/// progress; if no step was left to do, its loss is 0.
DUSKNET_API TrainProgress train(const std::string& cfg_path, const std::string& data, const TrainOptions& run = {},
                                const Options& options = {});

}  // namespace dusknet
