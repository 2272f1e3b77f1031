// `predict --save-labels`: the pictures and the model's answers, as a dataset to correct.
#pragma once

#include "fronts/cli/frames.h"

namespace dusknet {

// A detector's are images/, labels/ and the class names in the YOLO format, and the same boxes as a COCO file. A
// classifier's are a folder for each class.
class ProposedLabels {
 public:
  ProposedLabels(std::string folder, std::vector<std::string> names, bool of_boxes);
  // `frame` is a video's; a photo is copied as it is.
  void add(const ImageResults& results, std::string stem, const Bitmap* frame = nullptr) const;
  void finish() const;

 private:
  std::string folder_;
  std::vector<std::string> names_;
  bool of_boxes_;
};

}  // namespace dusknet
