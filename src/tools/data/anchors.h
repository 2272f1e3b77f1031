// Anchors fitted to a dataset's boxes, by k-means with 1 - IoU as the distance.
#pragma once

#include "tools/data/dataset.h"

namespace dusknet {

struct Anchors {
  std::vector<Box> boxes;  // by ascending area
  double mean_iou = 0;     // of each box with its best anchor

  // As the value of a cfg's `anchors` key.
  std::string text(bool whole_numbers) const;
};

// In pixels of an input of `size`. With `letterbox`, the images' own sizes must be known.
std::vector<Box> box_sizes(const Split& split, Size size, bool letterbox);
Anchors fit_anchors(const std::vector<Box>& boxes, int count);

}  // namespace dusknet
