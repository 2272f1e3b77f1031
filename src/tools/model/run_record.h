// What a run's folder says about its model, beside the cfg, weights and names: run.json and photos.json.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tools/data/holdout.h"

namespace dusknet {

struct RunRecord {
  std::string data;     // the dataset's name
  DataChoices choices;  // how it was read
  std::uint64_t seed = 0;
  int steps = 0;
  std::string start = {};               // where its weights came from
  std::string precision = {};           // if one was asked for
  std::optional<float> threshold = {};  // with the best F1 on the validation set; a finished detector has one
  TaskKind task = TaskKind::classify;   // which is all that a run that does not say could be, but for a detector
  bool reported = true;                 // whether report.html is of the latest step
  std::string trained_on = {};  // in a run with no photos.json and no split: one training photo's name and length

  // An empty record if the folder has none.
  static RunRecord read(const std::string& folder);
  std::string text() const;
};

struct RunPhotos {
  PhotoSet train, valid;
  PhotoSet earlier = {};  // that the runs which this one continues were trained on
  PhotoSet leaks = {};    // of `valid`: near copies of training photos

  // All that the weights have learnt from.
  PhotoSet seen() const;
  // A folder that is older than photos.json held out by file name. Its photos are found again in `decoded`, if that is
  // its data. Otherwise nothing is known.
  static RunPhotos read(const std::string& folder, const Split& decoded);
  std::string text() const;
};

// As in "my-photos", for my-photos/ and for my-photos/data.yaml.
std::string dataset_name(const std::string& path);

}  // namespace dusknet
