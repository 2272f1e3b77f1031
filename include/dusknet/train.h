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
  std::optional<double> score;  ///< If this step was validated: top-1, Darknet's mAP, or map50_95 under loss=matched.
};

struct TrainOptions {
  std::string out = {};          ///< The run's folder; by default runs/<the name of the cfg, or else of the data>.
  std::string weights = {};      ///< A .weights or safetensors file, a run's folder, "hf:OWNER/NAME" or "none".
  std::string weights_cfg = {};  ///< The cfg that those were trained with, if it is another.
  bool resume = false;           ///< Continue from the folder's checkpoint, with its weights and seed.
  int steps = 0;                 ///< Stop after this step; 0 means max_batches. Without a cfg, the run's length.
  std::uint64_t seed = 0;        ///< Up to 2^53.
  int validate_every = 0;        ///< 0 keeps validation under a tenth of the time.
  int save_every = 100;
  int cache_mb = 1024;  ///< Of decoded images.
  /// After each step. Returning false saves the run and stops it.
  std::function<bool(const TrainProgress&)> on_step = nullptr;
  /// Asked often, also while images are read and during validation. Returning true does the same.
  std::function<bool()> should_stop = nullptr;
  std::string model = {};   ///< Without a cfg: "detect-small", "detect-medium", "classify-small" or "classify-medium".
  double minutes = 0;       ///< Fit the whole schedule into this time.
  double epochs = 0;        ///< As `steps`, in passes over the training set.
  double holdout = 0;       ///< The share to validate on, where the data has no split. Without a cfg, 0 means 0.2.
  std::string format = {};  ///< "yolo", "voc", "coco" or "labelme", where the data has several.
  /// Gets the lines that the command prints about what was found, chosen and done.
  std::function<void(const std::string&)> on_note = nullptr;
  std::optional<bool> flip =
      std::nullopt;  ///< Mirror photos; by default only for a detector of one class, or as the cfg says.
  /// Whether photos with no label file show nothing, or are left out. By default they show nothing if they are few.
  std::optional<bool> background = std::nullopt;
};

/// `data` is a folder, a .data file, a data.yaml or a COCO file. The callbacks run on the caller's thread. Returns the
/// last step's progress; if no step was left to do, its loss is 0.
DUSKNET_API TrainProgress train(const std::string& cfg_path, const std::string& data, const TrainOptions& run = {},
                                const Options& options = {});

/// The same with a network, size and schedule chosen for the data. The pretrained
/// weights must be in `run.weights` or in the command's cache, unless `options` has a fetch. Name the options' type, as
/// in TrainOptions{.out = "a"}: GCC would otherwise try the braces as a path too.
DUSKNET_API TrainProgress train(const std::string& data, const TrainOptions& run = {}, const Options& options = {});

}  // namespace dusknet
