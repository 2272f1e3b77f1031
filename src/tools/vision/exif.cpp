#include "tools/vision/codecs.h"

#include <algorithm>
#include <array>
#include <cstddef>

namespace dusknet {
namespace {

using std::size_t;

// 0 past the end.
size_t number_at(std::string_view bytes, size_t offset, size_t length, bool big_endian) {
  size_t value = 0;
  for (size_t i = 0; i < length && offset + length <= bytes.size(); ++i) {
    value = value << 8 | static_cast<unsigned char>(bytes[offset + (big_endian ? i : length - 1 - i)]);
  }
  return value;
}

// A TIFF header points at a count of 12-byte entries: tag, type, count, value.
int orientation_in(std::string_view tiff) {
  constexpr size_t kOrientationTag = 0x0112, kLong = 4;
  const auto at = [&](size_t offset, size_t length) { return number_at(tiff, offset, length, tiff.starts_with("MM")); };
  const size_t directory = at(4, 4);
  for (size_t i = 0; i < at(directory, 2); ++i) {
    const size_t entry = directory + 2 + 12 * i, value = at(entry + 8, at(entry + 2, 2) == kLong ? 4 : 2);
    if (at(entry, 2) == kOrientationTag && value >= 1 && value <= 8) return static_cast<int>(value);
  }
  return 1;
}

constexpr std::string_view kExif("Exif\0\0", 6);

// In PNG a chunk is its length, name, body and checksum. In WebP it is its name, length and body, padded to be even.
int orientation_in_chunks(std::string_view file, bool png) {
  for (size_t offset = png ? 8 : 12; offset + 8 <= file.size();) {
    const size_t length = number_at(file, offset + (png ? 0 : 4), 4, png);
    if (file.substr(offset + (png ? 4 : 0), 4) == (png ? "eXIf" : "EXIF")) {
      const std::string_view body = file.substr(offset + 8, length);
      return orientation_in(
          body.substr(body.starts_with(kExif) ? kExif.size() : 0));  // some writers keep JPEG's prefix
    }
    offset += 8 + length + (png ? 4 : length % 2);
  }
  return 1;
}

int orientation_in_jpeg(std::string_view jpeg) {
  constexpr size_t kStart = 0xFFD8, kApp1 = 0xFFE1, kScan = 0xFFDA, kFill = 0xFFFF;
  if (number_at(jpeg, 0, 2, true) != kStart) return 1;
  for (size_t offset = 2; offset + 4 <= jpeg.size();) {
    const size_t marker = number_at(jpeg, offset, 2, true), length = number_at(jpeg, offset + 2, 2, true);
    if (marker == kScan || marker < 0xFF00) break;
    const std::string_view body = jpeg.substr(offset + 4, length - 2);
    if (marker == kApp1 && body.starts_with(kExif)) return orientation_in(body.substr(kExif.size()));
    offset += marker == kFill ? 1 : 2 + length;
  }
  return 1;
}

}  // namespace

int exif_orientation(std::string_view file) {
  if (is_tiff(file)) return file[2] == '*' || file[3] == '*' ? orientation_in(file) : 1;  // BigTIFF has other entries
  const bool png = file.starts_with("\x89PNG");
  return png || file.starts_with("RIFF") ? orientation_in_chunks(file, png) : orientation_in_jpeg(file);
}

bool is_tiff(std::string_view bytes) {
  constexpr size_t kClassic = 42, kBig = 43;
  const size_t version = number_at(bytes, 2, 2, bytes.starts_with("MM"));
  return (bytes.starts_with("II") || bytes.starts_with("MM")) && (version == kClassic || version == kBig);
}

bool is_heif(std::string_view bytes) {
  if (bytes.size() < 8 || bytes.substr(4, 4) != "ftyp") return false;
  const std::string_view brands = bytes.substr(0, std::min<size_t>(number_at(bytes, 0, 4, true), 256));
  return std::ranges::any_of(std::array{"mif1", "heic", "heix", "avif"},
                             [&](const char* brand) { return brands.find(brand) != std::string::npos; });
}

}  // namespace dusknet
