// Where stb's decoders are compiled. Its symbols stay private, so a host program may have its own.

#define STB_IMAGE_STATIC
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_GIF
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#pragma GCC diagnostic ignored "-Wunused-function"

#include <stb_image.h>

#include <cstring>
#include <memory>

#include "tools/vision/codecs.h"

namespace dusknet::stb {
namespace {

const stbi_uc* start(std::string_view bytes) { return reinterpret_cast<const stbi_uc*>(bytes.data()); }

// stb fills in what these formats lack.
bool is_whole(std::string_view bytes, const Bitmap& header) {
  if (bytes.starts_with("BM")) {
    if (bytes.size() < 30) return false;
    std::uint32_t first_pixel = 0, header_size = 0;
    std::uint16_t bits = 0;
    std::memcpy(&first_pixel, &bytes[10], sizeof first_pixel);
    std::memcpy(&header_size, &bytes[14], sizeof header_size);
    std::memcpy(&bits, &bytes[header_size == 12 ? 24 : 28], sizeof bits);
    return bytes.size() >= first_pixel + divide_up<size_t>(size_t{bits} * header.width, 32) * 4 * header.height;
  }
  if (bytes.starts_with("GIF")) return bytes.find_last_not_of('\0') == bytes.rfind(';');  // its trailer
  return true;
}

bool read_header(std::string_view bytes, Bitmap& bitmap) {
  const int size = static_cast<int>(bytes.size());
  bitmap.wide = stbi_is_16_bit_from_memory(start(bytes), size) != 0;
  const bool known = stbi_info_from_memory(start(bytes), size, &bitmap.width, &bitmap.height, &bitmap.channels) != 0;
  if (bitmap.height < 0) bitmap.height = static_cast<int>(-static_cast<unsigned>(bitmap.height));  // a top-down BMP
  return known;
}

std::string read_pixels(std::string_view bytes, int /*channels*/, int /*reduction*/, Bitmap& bitmap) {
  if (!is_whole(bytes, bitmap)) return "its end is missing";
  const int size = static_cast<int>(bytes.size());
  int stored = 0;
  const std::unique_ptr<void, decltype(&stbi_image_free)> pixels(
      bitmap.wide
          ? static_cast<void*>(stbi_load_16_from_memory(start(bytes), size, &bitmap.width, &bitmap.height, &stored, 0))
          : stbi_load_from_memory(start(bytes), size, &bitmap.width, &bitmap.height, &stored, 0),
      stbi_image_free);
  if (!pixels) return stbi_failure_reason() != nullptr ? stbi_failure_reason() : "no reason given";
  bitmap.channels = stored;
  const auto* first = static_cast<const std::uint8_t*>(pixels.get());
  bitmap.bytes.assign(first, first + bitmap.row_bytes() * bitmap.height);
  return "";
}

}  // namespace

}  // namespace dusknet::stb

const dusknet::Decoder dusknet::kStbDecoder{stb::read_header, stb::read_pixels};
