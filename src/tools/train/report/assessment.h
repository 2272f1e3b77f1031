// How a finished model does on the validation set, and where it goes wrong.
#pragma once

#include "engine/network/engine.h"
#include "tools/inference/evaluation.h"
#include "tools/tasks/mistakes.h"

namespace dusknet {

constexpr int kNoObject = -1;  // as a class, in a confusion

struct Assessment {
  // Objects by the square root of their area, in pixels of the network's input.
  static constexpr std::array kSizeLimits{16, 32, 96};
  struct OfSize {
    int truths = 0, found = 0;
  };

  // A classifier is scored as a detector of whole pictures, so that both have curves. Precision and recall are those of
  // what it would report: the boxes above the threshold, or the best class.
  DetectionScores scores, reported;
  std::optional<float> threshold;                 // a detector's
  std::map<std::pair<int, int>, int> confusions;  // (truth, prediction) to a count
  std::vector<Mistake> mistakes;
  std::array<OfSize, kSizeLimits.size() + 1> sizes;
  double score = 0, training_score = 0;  // on the validation set, and on a sample of the training set

  std::string background;  // what is known of a detector's false alarms in scenes without its objects

  std::string headline;
  const char* metric = "map50";     // of those two scores
  std::optional<int> sought_class;  // by a threshold between two classes
};

// map50, or else the task's metric: on photos from all over the training set, but few enough to cost little.
double score_on_training(Predictor& predictor, ThreadPool& pool, const Split& train,
                         const std::function<bool()>& should_stop);

// Assesses a detector or a classifier. Returns nothing if it was told to stop.
std::optional<Assessment> assess(Engine& engine, KeptOutputs* kept, const Dataset& data,
                                 const std::function<bool()>& should_stop);

}  // namespace dusknet
