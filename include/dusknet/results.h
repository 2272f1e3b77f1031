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

/// In fractions of the picture.
struct Point {
  float x = 0, y = 0;
};

/// The pixels [left, right) of one row of an image.
struct PixelRun {
  int row = 0;
  int left = 0;
  int right = 0;
};

/// The part of a picture that one object covers: whatever is inside any of its polygons. A hole is joined to the
/// polygon around it by a cut of no width.
struct Outline {
  std::vector<std::vector<Point>> polygons;

  /// The polygons in the pixels of an image of that size, whose top left corner is 0, 0.
  DUSKNET_API std::vector<std::vector<Point>> in_pixels(int image_width, int image_height) const;
  /// Its pixels in an image of that size, in reading order. A pixel counts if its centre is inside.
  DUSKNET_API std::vector<PixelRun> runs(int image_width, int image_height) const;
  /// How many they are.
  DUSKNET_API std::int64_t area(int image_width, int image_height) const;
};

struct OutlinedObject : Detection {
  Outline outline = {};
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
