#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dusknet/api.h"

namespace dusknet {

struct Bitmap;

/// Interleaved, 8 bits a sample.
enum class PixelFormat { grey, rgb, rgba, bgr, bgra };

/// Decoded pixels. An Image never changes, and its copies share them.
class DUSKNET_API Image {
 public:
  /// JPEG, PNG, WebP, BMP or binary PNM, turned upright as its EXIF orientation says.
  static Image load(const std::string& path);
  static Image decode(std::span<const std::byte> file_bytes);
  /// Copies the pixels. Rows begin `row_stride` bytes apart; 0 means that they have no gaps.
  static Image from_pixels(std::span<const std::uint8_t> pixels, int width, int height, PixelFormat format,
                           std::size_t row_stride = 0);
  /// The same with no copy, which saves most of the time on a large picture. The pixels must last and stay as they are
  /// while the Image is used. It holds on to `owner`, if there is one.
  static Image view_of(std::span<const std::uint8_t> pixels, int width, int height, PixelFormat format,
                       std::size_t row_stride = 0, const std::shared_ptr<const void>& owner = nullptr);

  Image(const Image&) = default;
  Image& operator=(const Image&) = default;

  int width() const noexcept;
  int height() const noexcept;
  /// A copy of the pixels, as interleaved 8-bit RGB.
  std::vector<std::uint8_t> rgb() const;
  /// As JPEG if the name ends so, and otherwise as PNG, in 8-bit RGB.
  void save(const std::string& path) const;

 private:
  friend class Model;
  explicit Image(Bitmap bitmap);
  std::shared_ptr<const Bitmap> bitmap_;
};

}  // namespace dusknet
