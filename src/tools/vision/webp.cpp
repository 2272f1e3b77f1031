#include <webp/decode.h>

#include "tools/vision/codecs.h"

namespace dusknet {
namespace {

bool read_webp_header(std::string_view bytes, Bitmap& bitmap) {
  WebPBitstreamFeatures features{};
  if (!bytes.starts_with("RIFF") ||
      WebPGetFeatures(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(), &features) != VP8_STATUS_OK)
    return false;
  bitmap = {features.width, features.height, features.has_alpha != 0 ? 4 : 3};
  return true;
}

std::string read_webp_pixels(std::string_view bytes, int /*channels*/, int /*reduction*/, Bitmap& bitmap) {
  bitmap.bytes.resize(bitmap.row_bytes() * bitmap.height);
  const auto decode = bitmap.channels == 4 ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
  const bool whole = decode(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(), bitmap.bytes.data(),
                            bitmap.bytes.size(), static_cast<int>(bitmap.row_bytes())) != nullptr;
  return whole ? "" : "or it is an animation";
}

}  // namespace

const Decoder kWebpDecoder{read_webp_header, read_webp_pixels};

}  // namespace dusknet
