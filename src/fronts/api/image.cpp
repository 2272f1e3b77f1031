#include "dusknet/image.h"

#include "engine/core/error.h"
#include "tools/vision/bitmap.h"

namespace dusknet {

Image::Image(Bitmap bitmap) : bitmap_(std::make_shared<Bitmap>(std::move(bitmap))) {}

Image Image::load(const std::string& path) { return Image(load_bitmap(path, 0)); }

Image Image::decode(std::span<const std::byte> file_bytes) {
  return Image(
      decode_bitmap({reinterpret_cast<const char*>(file_bytes.data()), file_bytes.size()}, "<image in memory>", 0));
}

Image Image::from_pixels(std::span<const std::uint8_t> pixels, int width, int height, PixelFormat format,
                         std::size_t row_stride) {
  const Image view = view_of(pixels, width, height, format, row_stride);
  return Image(with_channels(*view.bitmap_, view.bitmap_->channels));
}

Image Image::view_of(std::span<const std::uint8_t> pixels, int width, int height, PixelFormat format,
                     std::size_t row_stride, const std::shared_ptr<const void>& owner) {
  if (width < 1 || height < 1 || std::int64_t{width} * height > kMaxImagePixels) {
    fail(ErrorKind::argument, {}, "an image must have 1 to 2^28 pixels, not {}x{}", width, height);
  }
  const bool has_alpha = format == PixelFormat::rgba || format == PixelFormat::bgra;
  Bitmap bitmap{.width = width, .height = height, .channels = has_alpha ? 4 : 3};
  if (format == PixelFormat::grey) bitmap.channels = 1;
  const size_t row = bitmap.row_bytes(), stride = row_stride > 0 ? row_stride : row;
  if (stride < row || pixels.size() < row || (pixels.size() - row) / stride + 1 < static_cast<size_t>(height)) {
    fail(ErrorKind::argument, {}, "{} bytes do not hold {} rows of {} bytes with a stride of {}", pixels.size(), height,
         row, stride);
  }
  bitmap.lent = {.first = {owner, pixels.data()},
                 .stride = stride,
                 .blue_first = format == PixelFormat::bgr || format == PixelFormat::bgra};
  return Image(std::move(bitmap));
}

std::vector<std::uint8_t> Image::rgb() const { return with_8_bits(with_channels(*bitmap_, 3)).bytes; }

void Image::save(const std::string& path) const {
  if (bitmap_->channels == 3 && !bitmap_->wide && !bitmap_->lent.blue_first)
    return save_bitmap(*bitmap_, path, kCopied);
  save_bitmap(with_8_bits(with_channels(*bitmap_, 3)), path, kCopied);
}

int Image::width() const noexcept { return bitmap_->width; }
int Image::height() const noexcept { return bitmap_->height; }

}  // namespace dusknet
