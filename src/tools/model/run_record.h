// What a run's folder says about its model, beside the cfg, weights and names: run.json and photos.json.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tools/data/holdout.h"

namespace dusknet {

struct RunRecord {
  std::string data;  // the dataset's name
  // Of these two, only the fields with a `record` key are stored.
  TrainOptions request = {};
  Options options = {};
  int steps = 0;
  std::string start = {};               // where the first weights came from
  std::optional<float> threshold = {};  // with the best F1 on the validation set; a finished detector has one
  TaskKind task = TaskKind::classify;   // runs from before numbers and masks do not name theirs
  bool reported = true;                 // whether report.html is of the latest step
  // A run from before photos.json names one of its training photos, and that file's length, if it held some out.
  std::string trained_on = {};

  Size photo_size = {};  // of a detector's larger training photos, by area
  int sought_class = 1;  // of two, the one that a threshold is for

  // For a photo that is several times that size: what is assumed of it, and the flag that changes that. Or else empty.
  std::string doubt_about_scale(Size photo) const;
  // An empty record if the folder has none.
  static RunRecord read(const std::string& folder);
  // Gives the stored values to the fields that a request leaves at their defaults.
  void fill_in(TrainOptions& given, Options& given_options) const;
  std::string text() const;
};

struct RunPhotos {
  PhotoSet train, valid;
  PhotoSet earlier = {};  // the training photos of the earlier runs that this run continues
  PhotoSet leaks = {};    // the validation photos that are near copies of training photos
  PhotoSet labels =
      {};  // of the training and validation photos, by labels_of(); empty in runs that did not record them

  // Of the photos of seen(), so that their near copies are known without them. Runs of 32f64df have none.
  std::map<std::uint64_t, std::vector<std::uint8_t>> thumbnails = {};

  // Every photo that the weights have learnt from.
  PhotoSet seen() const;
  // Those that have a thumbnail, with nothing but that and their content.
  std::vector<Example> remembered() const;
  // Runs from before photos.json chose their holdout by file name. If `decoded` is such a run's data, the choice is
  // made again; with other data, no photos are known.
  static RunPhotos read(const std::string& folder, const Split& decoded);
  std::string text() const;
};

// As in "my-photos", for my-photos/ and for my-photos/data.yaml.
std::string dataset_name(const std::string& path);

// A hash of the sections, their keys and their inputs. Comments, layout and tensors do not count.
size_t fingerprint(const NetworkSpec& spec);

}  // namespace dusknet
