// TIFF, through libtiff. Of a file with several pages, the first is read.

#include "tools/vision/codecs.h"

#ifdef DUSKNET_TIFF_LIBRARY
#include <tiffio.h>

#include <cstring>
#include <memory>

#include "tools/vision/optional_library.h"

namespace dusknet {
namespace {

const OptionalLibrary& tiff_library() {
  static const OptionalLibrary library(DUSKNET_TIFF_LIBRARY);
  return library;
}
#define TIFF_CALL(name) tiff_library().function<decltype(name)>(#name)

// A TIFF in memory, which libtiff reads through these callbacks.
class TiffFile {
 public:
  explicit TiffFile(std::string_view bytes) : bytes_(bytes) {
    const auto read = [](thandle_t own, void* to, tmsize_t count) -> tmsize_t {
      TiffFile& file = *static_cast<TiffFile*>(own);
      const size_t copied =
          file.bytes_.copy(static_cast<char*>(to), count, std::min<toff_t>(file.position_, file.bytes_.size()));
      file.position_ += copied;
      return static_cast<tmsize_t>(copied);
    };
    const auto seek = [](thandle_t own, toff_t offset, int from) {
      TiffFile& file = *static_cast<TiffFile*>(own);
      if (from != SEEK_SET) offset += from == SEEK_CUR ? file.position_ : file.bytes_.size();
      return file.position_ = offset;
    };
    const auto size = [](thandle_t own) -> toff_t { return static_cast<TiffFile*>(own)->bytes_.size(); };
    const auto keep_error = [](TIFF*, void* own, const char*, const char* pattern, va_list arguments) {
      std::array<char, 200> text{};
      std::vsnprintf(text.data(), text.size(), pattern, arguments);
      if (own != nullptr) static_cast<TiffFile*>(own)->error = text.data();
      return 1;  // which keeps libtiff from printing it
    };
    TIFFOpenOptions* options = TIFF_CALL(TIFFOpenOptionsAlloc)();
    TIFF_CALL(TIFFOpenOptionsSetMaxSingleMemAlloc)(options, kMaxImageBytes);
    TIFF_CALL(TIFFOpenOptionsSetErrorHandlerExtR)(options, keep_error, this);
    TIFF_CALL(TIFFOpenOptionsSetWarningHandlerExtR)(options, keep_error, nullptr);
    tiff = TIFF_CALL(TIFFClientOpenExt)(
        "the file", "rm", this, read, read, seek, [](thandle_t) { return 0; }, size, nullptr, nullptr, options);
    TIFF_CALL(TIFFOpenOptionsFree)(options);
  }
  TiffFile(const TiffFile&) = delete;
  ~TiffFile() {
    if (tiff != nullptr) TIFF_CALL(TIFFClose)(tiff);
  }

  template <class T = std::uint16_t>
  T field(std::uint32_t tag) const {
    T value = 0;
    TIFF_CALL(TIFFGetFieldDefaulted)(tiff, tag, &value);
    return value;
  }
  // Grey or RGB of 8 or 16 bits, which is copied as it is. libtiff turns all other kinds into 8-bit RGBA.
  bool is_plain() const {
    const int bits = field(TIFFTAG_BITSPERSAMPLE), kind = field(TIFFTAG_PHOTOMETRIC);
    return (bits == 8 || bits == 16) && (kind == PHOTOMETRIC_MINISBLACK || kind == PHOTOMETRIC_RGB);
  }
  // A further band may be infrared, and then it is no transparency.
  bool has_alpha() const {
    std::uint16_t count = 0, *kinds = nullptr;
    TIFF_CALL(TIFFGetFieldDefaulted)(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    return count == 1 && kinds[0] != EXTRASAMPLE_UNSPECIFIED;
  }

  TIFF* tiff = nullptr;
  std::string error = "its pixels end early";

 private:
  std::string_view bytes_;
  toff_t position_ = 0;
};

// The pixels lie in tiles or strips, each with all the bands or with one.
bool copy_blocks(const TiffFile& file, Bitmap& bitmap) {
  const bool tiled = TIFF_CALL(TIFFIsTiled)(file.tiff) != 0,
             planar = file.field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const size_t width = bitmap.width, height = bitmap.height, bands = file.field(TIFFTAG_SAMPLESPERPIXEL),
               sample = bitmap.wide ? 2 : 1;
  const size_t across = tiled ? file.field<std::uint32_t>(TIFFTAG_TILEWIDTH) : width;
  const size_t down = tiled ? file.field<std::uint32_t>(TIFFTAG_TILELENGTH)
                            : std::min<size_t>(file.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), height);
  const size_t stored = (planar ? 1 : bands) * sample, kept = planar ? sample : bitmap.pixel_bytes();
  if (across == 0 || down == 0 || across * down > kMaxImageBytes / stored) return false;
  std::vector<std::uint8_t> block(across * down * stored);
  const auto read = tiled ? TIFF_CALL(TIFFReadEncodedTile) : TIFF_CALL(TIFFReadEncodedStrip);
  std::uint32_t number = 0;
  for (int plane = 0; plane < (planar ? bitmap.channels : 1); ++plane) {
    for (size_t top = 0; top < height; top += down) {
      for (size_t left = 0; left < width; left += across) {
        const size_t rows = std::min(down, height - top), columns = std::min(across, width - left);
        if (std::cmp_less(read(file.tiff, number++, block.data(), std::ssize(block)), rows * across * stored))
          return false;
        for (size_t i = 0; i < rows * columns; ++i) {
          const size_t y = i / columns, x = i % columns;
          std::memcpy(&bitmap.bytes[((top + y) * width + left + x) * bitmap.pixel_bytes() + plane * sample],
                      &block[(y * across + x) * stored], kept);
        }
      }
    }
  }
  return true;
}

bool read_tiff_header(std::string_view bytes, Bitmap& bitmap) {
  if (!is_tiff(bytes)) return false;
  const TiffFile file(bytes);
  if (file.tiff == nullptr) return false;
  const auto side = [&](std::uint32_t tag) {
    return static_cast<int>(std::min(file.field<std::uint32_t>(tag), 1U << 30));
  };
  bitmap = {.width = side(TIFFTAG_IMAGEWIDTH),
            .height = side(TIFFTAG_IMAGELENGTH),
            .channels = file.is_plain() ? clamped<int>(file.field(TIFFTAG_SAMPLESPERPIXEL), 1, 4) : 4,
            .wide = file.is_plain() && file.field(TIFFTAG_BITSPERSAMPLE) == 16};
  return true;
}

std::string read_tiff_pixels(std::string_view bytes, int channels, int /*reduction*/, Bitmap& bitmap) {
  const TiffFile file(bytes);
  if (file.field(TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT || file.field(TIFFTAG_SAMPLESPERPIXEL) > 4)
    return "a TIFF must have unsigned whole numbers, in up to 4 bands";
  if (file.is_plain() && bitmap.channels % 2 == 0 && channels != bitmap.channels && !file.has_alpha())
    --bitmap.channels;
  bitmap.bytes.resize(bitmap.row_bytes() * bitmap.height);
  if (file.is_plain()) return copy_blocks(file, bitmap) ? "" : file.error;
  // Asking for the file's own orientation leaves the rows as they are stored, which the caller turns.
  const int whole = TIFF_CALL(TIFFReadRGBAImageOriented)(file.tiff, bitmap.width, bitmap.height,
                                                         reinterpret_cast<std::uint32_t*>(bitmap.bytes.data()),
                                                         file.field(TIFFTAG_ORIENTATION), /*stop at an error=*/1);
  return whole != 0 ? "" : file.error;
}

const char* lack_for_tiff(std::string_view bytes) {
  return is_tiff(bytes) && !tiff_library().is_loaded() ? "is a TIFF, which needs " DUSKNET_TIFF_LIBRARY
                                                         "; install the package libtiff6, or convert it to PNG"
                                                       : nullptr;
}

}  // namespace

const Decoder kTiffDecoder{read_tiff_header, read_tiff_pixels, lack_for_tiff};

}  // namespace dusknet
#else
const dusknet::Decoder dusknet::kTiffDecoder{
    .read_header = [](std::string_view, Bitmap&) { return false; },
    .lack =
        [](std::string_view bytes) {
          return is_tiff(bytes) ? "is a TIFF, which this build cannot read; install the package libtiff-dev and build "
                                  "again, or convert it to PNG"
                                : nullptr;
        }};
#endif
