#include "tools/vision/mask.h"

#include <algorithm>
#include "engine/core/error.h"
#include "engine/core/file.h"
#include "tools/vision/drawing.h"

namespace dusknet {
namespace {

// The decoder gives colours, so each entry of a PNG's palette is made the grey of its own number. Returns the palette
// as it was. One of greys alone stays: it is a grey picture that some tool has made smaller.
std::string number_palette(std::string& bytes) {
  constexpr size_t kSignature = 8, kColourType = 25, kAroundChunk = 12;
  if (!bytes.starts_with("\x89PNG") || bytes.size() <= kColourType || bytes[kColourType] != 3) return "";
  for (size_t at = kSignature, length = 0; at + kAroundChunk <= bytes.size(); at += length + kAroundChunk) {
    length = 0;
    for (const unsigned char byte : bytes.substr(at, 4)) length = length << 8 | byte;
    if (bytes.compare(at + 4, 4, "PLTE") != 0) continue;
    std::string palette = bytes.substr(at + 8, length);
    bool coloured = false;
    for (size_t i = 0; i < palette.size(); ++i) coloured |= palette[i] != palette[i - i % 3];
    if (!coloured) return "";
    for (size_t i = 0; i < palette.size(); ++i) bytes[at + 8 + i] = static_cast<char>(i / 3);
    return palette;
  }
  return "";
}

Mask by_colour(const Bitmap& picture, const std::vector<Rgb>& colours, const std::string& path) {
  constexpr Rgb kOutline{224, 224, 192};  // that Pascal VOC draws around objects
  Mask mask{
      .width = picture.width, .height = picture.height, .classes = std::vector<std::uint8_t>(picture.bytes.size() / 3)};
  for (size_t pixel = 0; pixel < mask.classes.size(); ++pixel) {
    const Rgb own{picture.bytes[3 * pixel], picture.bytes[3 * pixel + 1], picture.bytes[3 * pixel + 2]};
    const auto found = std::ranges::find(colours, own);
    if (found == colours.end() && own != kOutline)
      fail(ErrorKind::data, {path},
           "has the colour {},{},{}, which no class has; add it to labelmap.txt, or export the masks again as PNG",
           own[0], own[1], own[2]);
    mask.classes[pixel] = found == colours.end() ? kIgnoredPixel : static_cast<std::uint8_t>(found - colours.begin());
  }
  return mask;
}

}  // namespace

MaskFile load_mask(const std::string& path, const std::vector<Rgb>& colours) {
  std::string bytes = read_file(path, kMaxImageBytes);
  // A WebP's lossless form has a chunk of its own.
  const bool is_lossy =
      bytes.starts_with("\xFF\xD8") || (bytes.starts_with("RIFF") && bytes.find("VP8L") == std::string::npos);
  if (!colours.empty()) return {by_colour(with_8_bits(decode_bitmap(bytes, path, 3)), colours, path), "", is_lossy};
  const std::string palette = number_palette(bytes);
  Bitmap picture = decode_bitmap(bytes, path, 0);
  Mask mask{.width = picture.width, .height = picture.height, .classes = std::move(picture.bytes)};
  if (picture.pixel_bytes() == 1) return {std::move(mask), palette, is_lossy};
  const size_t pixels = mask.classes.size() / picture.pixel_bytes(), sample = picture.wide ? 2 : 1;
  const int tint = is_lossy ? 16 : 0;  // that compression gives to grey
  for (size_t pixel = 0; pixel < pixels; ++pixel) {
    const std::uint8_t* own = &mask.classes[pixel * picture.pixel_bytes()];  // the low byte first
    const bool clear = palette.empty() && picture.channels % 2 == 0 && own[(picture.channels - 1) * sample] == 0;
    if (!clear && picture.channels > 2 &&
        std::max(std::abs(own[sample] - own[0]), std::abs(own[2 * sample] - own[0])) > tint)
      fail(ErrorKind::data, {path},
           "is in colour, so its classes are unknown; save masks as PNGs of class numbers, with a palette, or in black "
           "and white, or give the colours in a labelmap.txt");
    if (picture.wide && own[1] != 0 && own[1] != own[0])
      fail(ErrorKind::data, {path}, "has the value {}, but classes go from 0 to 254", own[1] << 8 | own[0]);
    mask.classes[pixel] = clear ? 0 : own[0];
  }
  mask.classes.resize(pixels);
  return {std::move(mask), palette, is_lossy};
}

void fill_outline(Mask& mask, const Outline& outline, std::uint8_t class_id) {
  for (const PixelRun& run : outline.runs(mask.width, mask.height))
    std::fill_n(&mask.classes[static_cast<size_t>(run.row) * mask.width + run.left], run.right - run.left, class_id);
}

void save_mask(const Mask& mask, int classes, const std::string& path) {
  std::string palette(3, '\0');
  for (int id = 1; id < classes; ++id) {
    for (const std::uint8_t part : class_colour(id)) palette += static_cast<char>(classes == 2 ? 255 : part);
  }
  save_bitmap({.width = mask.width, .height = mask.height, .channels = 1, .bytes = mask.classes}, path, kCopied,
              palette);
}

}  // namespace dusknet
