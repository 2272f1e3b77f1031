// Binary PGM and PPM. stb's reader lets a long number in the header overflow, and fills in pixels that a file lacks.
#include <algorithm>
#include <charconv>

#include "tools/vision/codecs.h"

namespace dusknet {
namespace {

bool is_pnm_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

// Takes the next number off the front, after any spaces and comments. It is 0 if there is none that fits an int.
int take_pnm_number(std::string_view& bytes) {
  while (bytes.starts_with('#') || (!bytes.empty() && is_pnm_space(bytes[0])))
    bytes.remove_prefix(bytes[0] == '#' ? std::min(bytes.find_first_of("\r\n"), bytes.size()) : 1);
  int number = 0;
  bytes.remove_prefix(std::from_chars(bytes.data(), bytes.data() + bytes.size(), number).ptr - bytes.data());
  return number;
}

// Takes the header off the front, but for the space that ends it. Returns the largest sample's value.
int take_pnm_header(std::string_view& bytes, Bitmap& bitmap) {
  bitmap.channels = bytes[1] == '6' ? 3 : 1;
  bytes.remove_prefix(2);
  bitmap.width = take_pnm_number(bytes);
  bitmap.height = take_pnm_number(bytes);
  const int largest = take_pnm_number(bytes);
  bitmap.wide = largest > 255;
  return largest;
}

bool read_pnm_header(std::string_view bytes, Bitmap& bitmap) {
  return (bytes.starts_with("P5") || bytes.starts_with("P6")) && take_pnm_header(bytes, bitmap) > 0;
}

std::string read_pnm_pixels(std::string_view bytes, int /*channels*/, int /*reduction*/, Bitmap& bitmap) {
  if (const int largest = take_pnm_header(bytes, bitmap); largest != 255 && largest != 65535)
    return "or it is a PNM whose samples do not run to 255 or 65535";
  const size_t size = bitmap.row_bytes() * bitmap.height;
  if (bytes.size() <= size) return "it has too few pixels";
  if (!is_pnm_space(bytes[0])) return "no space ends its header";
  // The format has one space there, but a program on Windows may write a line's two.
  const bool two_spaces = bytes.starts_with("\r\n") && bytes.size() > size + 1;
  if (two_spaces && bytes.size() > size + 2) return "it was written as text, which added bytes to its pixels";
  bytes = bytes.substr(two_spaces ? 2 : 1, size);
  bitmap.bytes.assign(bytes.begin(), bytes.end());
  for (size_t i = 0; bitmap.wide && i < size; i += 2) std::swap(bitmap.bytes[i], bitmap.bytes[i + 1]);  // big-endian
  return "";
}

}  // namespace

const Decoder kPnmDecoder{read_pnm_header, read_pnm_pixels};

}  // namespace dusknet
