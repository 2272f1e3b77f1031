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
  // For a decoder whose library is optional: a message if the bytes are of its format and the library is missing.
  const char* (*lack)(std::string_view bytes) = nullptr;
};

extern const Decoder kJpegDecoder, kWebpDecoder, kPnmDecoder, kTiffDecoder, kHeifDecoder, kStbDecoder;

// Whether the bytes begin as a TIFF or a BigTIFF does, in either byte order.
bool is_tiff(std::string_view bytes);
// Whether they are an ISO media file of one of the brands that hold pictures.
bool is_heif(std::string_view bytes);

// The EXIF orientation of a JPEG, PNG, WebP or TIFF file, from 1 to 8. It is 1, upright, for anything else.
int exif_orientation(std::string_view file);

}  // namespace dusknet
