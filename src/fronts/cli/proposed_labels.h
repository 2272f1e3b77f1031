// `predict --save-labels`: the pictures and the model's answers, as a dataset to correct.
#pragma once

#include "fronts/cli/frames.h"

namespace dusknet {

// A detector's are images/, labels/ and the class names in the YOLO format, and the same boxes as a COCO file. A
// classifier's are a folder for each class, a segmenter's images/ and masks/, and a regressor's images/ and labels.csv.
class ProposedLabels {
 public:
  ProposedLabels(std::string folder, std::vector<std::string> names, TaskKind task);
  // `frame` is a video's; a photo is copied as it is.
  void add(const ImageResults& results, std::string stem, const Bitmap* frame = nullptr);
  void finish() const;

 private:
  bool has_numbers_for_names() const;

  std::string folder_;
  std::vector<std::string> names_;
  TaskKind task_;
  std::string rows_;  // of labels.csv
};

}  // namespace dusknet
