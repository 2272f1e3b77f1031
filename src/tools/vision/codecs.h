// One decoder for each library, and one for PNM.
#pragma once

#include <string_view>

#include "tools/vision/bitmap.h"

namespace dusknet {

struct Decoder {
  // Fills in everything but the pixels. False if the bytes are not of its formats.
  bool (*read_header)(std::string_view bytes, Bitmap& bitmap);
  // After read_header. It may give other channels than those asked for, and a reduction that divides the one asked for.
  // Returns the reason for a failure, or nothing.
  std::string (*read_pixels)(std::string_view bytes, int channels, int reduction, Bitmap& bitmap);
};

extern const Decoder kJpegDecoder, kWebpDecoder, kPnmDecoder, kStbDecoder;

// The EXIF orientation of a JPEG, PNG or WebP file, from 1 to 8. It is 1, upright, for anything else.
int exif_orientation(std::string_view file);

}  // namespace dusknet
