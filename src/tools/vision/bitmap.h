// Decoded images.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "dusknet/results.h"
#include "engine/core/tensor.h"

namespace dusknet {

constexpr std::int64_t kMaxImagePixels = 1 << 28;
constexpr std::size_t kMaxImageBytes = std::size_t{1} << 30;

// A caller's own pixels of 8 bits, which are read where they lie.
struct LentPixels {
  std::shared_ptr<const std::uint8_t> first;
  std::size_t stride = 0;
  bool blue_first = false;
};

// Interleaved grey, grey and alpha, RGB or RGBA, upright.
struct Bitmap {
  int width = 0, height = 0, channels = 0;
  bool wide = false;  // 16 bits a sample
  std::vector<std::uint8_t> bytes;
  Size reduced_from = {};  // the file's size, if this is smaller
  // In place of `bytes`, in an Image alone. fit_image() and with_channels() take those, and the second gives a copy.
  LentPixels lent = {};

  Size full_size() const { return reduced_from.width > 0 ? reduced_from : Size{width, height}; }

  std::size_t pixel_bytes() const { return static_cast<std::size_t>(channels) * (wide ? 2 : 1); }
  std::size_t row_bytes() const { return pixel_bytes() * width; }
  const std::uint8_t* row(int y) const {
    return lent.first ? lent.first.get() + y * lent.stride : &bytes[y * row_bytes()];
  }
};

// Any format of docs/data.md, as its content says, turned as its EXIF orientation says. `channels` is 1 to 4, or 0 for
// the file's own. A photo that is many times the size `needed` comes reduced, by averaging.
Bitmap decode_bitmap(std::string_view bytes, const std::string& name, int channels, Size needed = {});
Bitmap load_bitmap(const std::string& path, int channels, Size needed = {});

// Whether one size could be the other resized: their ratios agree to 2%, or to the rounding of a small side.
bool have_one_shape(Size a, Size b);

struct ImageHeader {
  Size size;        // upright
  int orientation;  // EXIF's, from 1 to 8
};
// Without decoding the pixels.
ImageHeader read_image_header(const std::string& path);
inline Size image_size(const std::string& path) { return read_image_header(path).size; }

// One of these is a comment near the start of every picture that we write. A drawing has marks on it, so it is no data.
constexpr std::string_view kDrawn = "drawn by dusknet", kCopied = "saved by dusknet";
// JPEG for a name that ends so, and otherwise PNG. The bitmap has 8 bits. With a `palette` of RGB triples, a
// PNG's one channel numbers its colours.
void save_bitmap(const Bitmap& bitmap, const std::string& path, std::string_view signature = kDrawn,
                 const std::string& palette = "");
bool is_drawing(const std::string& path);

// Reduces a picture as load_bitmap() would have.
std::shared_ptr<const Bitmap> reduced(std::shared_ptr<const Bitmap> bitmap, Size needed);
// The area lies within the bitmap.
Bitmap cropped(const Bitmap& bitmap, const PixelBox& area);
// Left for right.
Bitmap mirror_image(const Bitmap& bitmap);
Bitmap with_8_bits(Bitmap bitmap);
// Alpha is blended on white or made opaque, and grey is Rec. 601 luma.
Bitmap with_channels(Bitmap bitmap, int channels);

// Whether the name ends as an image's does.
bool has_image_extension(const std::string& path);

}  // namespace dusknet
