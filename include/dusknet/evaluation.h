// What `dusknet eval` and `dusknet check` report. docs/data.md says what a dataset may be.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dusknet/api.h"

namespace dusknet {

struct EvaluateOptions {
  std::string split = "valid";  ///< Or "train", or "test".
  std::optional<double> holdout =
      std::nullopt;         ///< The share to score, where the data has no split. A run knows its own.
  std::string format = {};  ///< "yolo", "voc", "coco", "labelme", "folders" or "csv", where the data has several.
  std::optional<float> threshold = std::nullopt;      ///< For precision and recall; by default the suggested one.
  float min_score = 0.001F;                           ///< Boxes must be above it to count towards mAP.
  int max_boxes = 0;                                  ///< The best of each image; 0 keeps all.
  std::optional<float> nms_threshold = std::nullopt;  ///< As in DetectOptions.
  std::optional<bool> letterbox = std::nullopt;
  bool tile = false;  ///< These two are as in DetectOptions.
  int tile_size = 0;
  std::function<void(const std::string&)> on_warning = nullptr;
  /// Whether photos with no label file show nothing, or are left out. By default they show nothing if they are few.
  std::optional<bool> background = std::nullopt;
  int tile_height = 0;
  std::vector<std::string> more_data = {};  ///< Datasets to join to the first, by their classes' names.
  bool keep_near_copies = false;            ///< Also score photos that are nearly the same as a run's training ones.
  std::string task = {};                    ///< As in TrainOptions. A run knows its own.
};

struct ClassEvaluation {
  int class_id = 0;
  std::string name;
  int truths = 0;  ///< Boxes, or a classifier's images.
  double precision = 0, recall = 0;
  double ap50 = 0, ap50_95 = 0;            ///< A detector's.
  double iou = 0;                          ///< A segmenter's, whose precision and recall count pixels.
  double mean_error = 0, guess_error = 0;  ///< A regressor's; and that of always guessing the mean.
  double mask_ap50 = 0, mask_ap50_95 = 0;  ///< Of outlines, where the model and the data both have them.
};

/// Shares are from 0 to 1. Those of other tasks are 0.
struct Evaluation {
  int images = 0;
  double map50 = 0, map50_95 = 0, map50_darknet = 0;
  double top1 = 0, top5 = 0;
  std::vector<ClassEvaluation> classes;
  double mean_iou = 0;
  double skill = 0;                          ///< The share of the guess's error that a regressor removes.
  int background_images = 0;                 ///< A detector's images that show none of its classes.
  int false_alarms = 0;                      ///< The boxes above the threshold in those images.
  double mean_recall = 0;                    ///< A classifier's accuracy with every class counted alike.
  double object_iou = 0;                     ///< A segmenter's mean IoU without class 0, the background.
  double mask_map50 = 0, mask_map50_95 = 0;  ///< Of outlines, where the model and the data both have them.
};

struct CheckOptions {
  std::string cfg = {};  ///< A network that the data must fit.
  std::optional<double> holdout = std::nullopt;
  std::string format = {};
  int threads = 0;
  std::optional<bool> background = std::nullopt;  ///< These two are as in EvaluateOptions.
  std::vector<std::string> more_data = {};
  std::string task = {};  ///< As in TrainOptions.
};

struct ClassCount {
  int class_id = 0;
  std::string name;
  int train = 0, valid = 0;  ///< Boxes, or a classifier's images.
};

struct DataCheck {
  std::string summary;
  int train_images = 0, valid_images = 0;
  std::vector<ClassCount> classes;
  std::vector<std::string> errors, warnings;  ///< Each begins with its file and line.
};

/// Lists every problem that would spoil training. It throws only if it cannot tell what the dataset is.
DUSKNET_API DataCheck check(const std::string& data, const CheckOptions& options = {});

}  // namespace dusknet
