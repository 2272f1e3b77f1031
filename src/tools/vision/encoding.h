// Bitmaps of 8 bits as the bytes of files.
#pragma once

#include "tools/vision/bitmap.h"

namespace dusknet {

// Of grey or RGB. Any comment comes within the first hundred bytes.
std::string encode_jpeg(const Bitmap& bitmap, std::string_view comment = "");
// With a `palette` of RGB triples, the one channel numbers its colours.
std::string encode_png(const Bitmap& bitmap, std::string_view comment, const std::string& palette = "");

}  // namespace dusknet
