// Pictures for people to look at.
#pragma once

#include "core/tensor.h"
#include "dusknet/results.h"
#include "vision/bitmap.h"

namespace dusknet {

struct Mark {
  Box box;
  int class_id;  // chooses the colour
  std::string label;
};

// An 8-bit RGB copy with labelled boxes, enlarged if it is too small to read them on. Earlier marks lie on top.
Bitmap draw_marks(const Bitmap& image, const std::vector<Mark>& marks);

// One sample of a network's input.
Bitmap to_bitmap(const View& input, int sample);

}  // namespace dusknet
