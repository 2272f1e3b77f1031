// A whole training run, as `dusknet train` does it. docs/training.md describes the run and its files.
#pragma once

#include <cstdint>
#include <optional>

#include "dusknet/api.h"
#include "dusknet/options.h"
#include "dusknet/spec.h"

namespace dusknet {

struct TrainProgress {
  int step = 0, last_step = 0;
  double loss = 0;  ///< Of this step, for an image.
  double learning_rate = 0;
  std::optional<double> score;  ///< If this step was validated.
  std::string metric =
      {};  ///< What the score is: top1, mean_recall, map50_95, map50_darknet, skill, mean_iou or object_iou.
  std::vector<std::pair<std::string, double>> loss_parts = {};  ///< A detector's box, objectness and class.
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
  std::string model = {};  ///< Without a cfg: a built-in network, such as "yolox-s" or "classify-medium".
  double minutes = 0;      ///< Fit the whole schedule into this time.
  double epochs = 0;       ///< As `steps`, in passes over the training set.
  /// The share to validate on, where the data has no validation set. By default up to a fifth; 0 holds out nothing.
  std::optional<double> holdout = std::nullopt;
  std::string format = {};  ///< "yolo", "voc", "coco", "labelme", "folders" or "csv", where the data has several.
  /// Gets the lines that the command prints about what was found, chosen and done.
  std::function<void(const std::string&)> on_note = nullptr;
  /// Mirror photos; by default only for a detector of one class, or as the cfg says.
  std::optional<bool> flip = std::nullopt;
  /// Whether photos with no label file show nothing, or are left out. By default they show nothing if they are few.
  std::optional<bool> background = std::nullopt;
  int window_width = 0, window_height = 0;  ///< Without a cfg: the part of a detector's input that a sample shows.
  int freeze = 0;  ///< Without a cfg: pretrained layers are left alone down to this stride. 0 has it chosen.
  std::vector<std::string> more_data = {};  ///< Datasets to join to the first, by their classes' names.
  bool keep_near_copies = false;            ///< Also validate on photos that are nearly the same as training ones.
  /// "boxes", "masks", "classes" or "numbers", where the data can teach several: polygons teach masks, and boxes a
  /// count.
  std::string task = {};
  int views = 0;  ///< Without a cfg: freeze the body, and run it once on so many views of each photo. 0 has it chosen.
};

/// `data` is a folder, a .data file, a data.yaml or a COCO file. The callbacks run on the caller's thread. Returns the
/// last step's progress; if no step was left to do, its loss is 0.
DUSKNET_API TrainProgress train(const std::string& cfg_path, const std::string& data, const TrainOptions& run = {},
                                const Options& options = {});

/// The same for a network that was built in code. The run starts from any tensors that it has.
DUSKNET_API TrainProgress train(const NetworkSpec& network, const std::string& data, const TrainOptions& run = {},
                                const Options& options = {});

/// The same with a network, size and schedule chosen for the data. The pretrained
/// weights must be in `run.weights` or in the command's cache, unless `options` has a fetch. Name the options' type, as
/// in TrainOptions{.out = "a"}: GCC would otherwise try the braces as a path too.
DUSKNET_API TrainProgress train(const std::string& data, const TrainOptions& run = {}, const Options& options = {});

}  // namespace dusknet
