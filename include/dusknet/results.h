#pragma once

#include <cstdint>
#include <vector>

#include "dusknet/api.h"

namespace dusknet {

/// What a network gives for a picture: its class, its objects' boxes, numbers, or a class for each pixel.
enum class TaskKind { classify, detect, regress, segment };

/// In an image's pixels.
struct PixelBox {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
};

/// Centre and size as fractions of the image, as in Darknet's label files. A detected box may cross the image's edge.
struct Box {
  float x = 0;
  float y = 0;
  float width = 0;
  float height = 0;

  /// The part that lies within an image of that size.
  DUSKNET_API PixelBox in_pixels(int image_width, int image_height) const;
};

/// An object that is really there, as on a line of a label file.
struct Label {
  int class_id = 0;
  Box box;
};

/// One class found in one box. A box that holds several classes appears once for each.
struct Detection {
  int class_id = 0;
  float score = 0;
  Box box;
};

struct Classification {
  int class_id = 0;
  float score = 0;
};

/// A class for each pixel, row after row.
struct Mask {
  int width = 0;
  int height = 0;
  std::vector<std::uint8_t> classes;
};
/// In a mask that is learnt from: a pixel that is neither trained on nor scored.
constexpr std::uint8_t kIgnoredPixel = 255;

}  // namespace dusknet
