// What dusknet uses of the stb libraries.
#pragma once

#include "core/box.h"
#include "vision/bitmap.h"

namespace dusknet::stb {

// Fills in everything but the pixels.
bool read_header(std::string_view bytes, Bitmap& bitmap);
// After read_header. Returns the reason for a failure, or null.
const char* read_pixels(std::string_view bytes, int channels, Bitmap& bitmap);
// PNG or JPEG, from 8 bits.
std::string encode(const Bitmap& bitmap, bool jpeg);
// The rectangles that make up a line of text, about 9 units high.
std::vector<Edges> text_strokes(std::string text);

}  // namespace dusknet::stb
