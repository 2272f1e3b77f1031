// Where a dataset keeps its images, labels and class names. docs/data.md lists the layouts.
#pragma once

#include "tools/data/dataset.h"

namespace dusknet {

struct SplitFiles {
  std::vector<std::string> sources;  // folders, lists, or a COCO or IDX file; none when there is no such split
  std::optional<Error> missing;      // it is named, but is not there
  std::string idx_labels;
  std::string id_folder;  // where the lists hold names without extensions, as VOC's do: the folder of those images

  bool exists() const { return !sources.empty() || missing; }
};

// One way to read a dataset.
struct DataLayout {
  std::string origin;  // the file or folder that it was learned from
  std::string root;
  Format format = Format::yolo;
  std::array<SplitFiles, kSplitNames.size()> splits;  // a dataset with no split is all `train`
  std::vector<std::string> names;                     // to show; empty if the dataset has none
  std::vector<std::string> keywords;                  // that mark a classifier's images
  std::string names_source;
  int classes = 0;  // as stated at `classes_place`
  Place classes_place = {};
  std::string left_out = {};                               // a folder among the classes that is none
  int class_depth = 0;                                     // the folders between a split and its class folders
  bool pose = false;                                       // label rows go on with keypoints
  std::map<std::string, std::vector<float>> numbers = {};  // of each photo, where a table gives them
  Findings findings;

  SplitFiles& operator[](SplitName name) { return splits[static_cast<size_t>(name)]; }
  const SplitFiles& operator[](SplitName name) const { return splits[static_cast<size_t>(name)]; }
};

// Every way in which `path` could be read, of which there is at least one.
std::vector<DataLayout> find_layouts(const std::string& path, const DataRequest& request);

// A split's images. Those that it names in vain become errors.
std::vector<std::string> list_images(const SplitFiles& files, Findings& findings);

}  // namespace dusknet
