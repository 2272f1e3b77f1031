// Binary PGM and PPM. stb's reader lets a long number in the header overflow, and fills in pixels that a file lacks.
#include <algorithm>
#include <charconv>

#include "vision/codecs.h"

namespace dusknet {
namespace {

// Takes the next number off the front, after any spaces and comments. It is 0 if there is none that fits an int.
int take_pnm_number(std::string_view& bytes) {
  constexpr std::string_view kSpaces = " \t\r\n\v\f";
  while (bytes.starts_with('#') || (!bytes.empty() && kSpaces.find(bytes[0]) != std::string_view::npos))
    bytes.remove_prefix(bytes[0] == '#' ? std::min(bytes.find_first_of("\r\n"), bytes.size()) : 1);
  int number = 0;
  bytes.remove_prefix(std::from_chars(bytes.data(), bytes.data() + bytes.size(), number).ptr - bytes.data());
  return number;
}

// Leaves `bytes` at the largest sample's value, which ends the header.
bool take_pnm_size(std::string_view& bytes, Bitmap& bitmap) {
  if (!bytes.starts_with("P5") && !bytes.starts_with("P6")) return false;
  bitmap.channels = bytes[1] == '6' ? 3 : 1;
  bytes.remove_prefix(2);
  bitmap.width = take_pnm_number(bytes);
  bitmap.height = take_pnm_number(bytes);
  return true;
}

bool read_pnm_header(std::string_view bytes, Bitmap& bitmap) { return take_pnm_size(bytes, bitmap); }

std::string read_pnm_pixels(std::string_view bytes, int /*channels*/, int /*reduction*/, Bitmap& bitmap) {
  take_pnm_size(bytes, bitmap);
  if (take_pnm_number(bytes) != 255) return "or it is a PNM whose samples do not run to 255";
  const size_t size = bitmap.row_bytes() * bitmap.height;
  if (bytes.size() <= size) return "it has too few pixels";
  bitmap.bytes.assign(bytes.begin() + 1, bytes.begin() + 1 + static_cast<ptrdiff_t>(size));  // after one space
  return "";
}

}  // namespace

const Decoder kPnmDecoder{read_pnm_header, read_pnm_pixels};

}  // namespace dusknet
