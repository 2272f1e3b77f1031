// What dusknet uses of the stb libraries, beside kStbDecoder.
#pragma once

#include "tools/vision/bitmap.h"

namespace dusknet::stb {

enum class Encoding { png, jpeg };
// From 8 bits.
std::string encode(const Bitmap& bitmap, Encoding encoding);

}  // namespace dusknet::stb
