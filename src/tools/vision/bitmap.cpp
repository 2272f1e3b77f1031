#include "tools/vision/bitmap.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/core/error.h"
#include "engine/core/memory.h"
#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "tools/formats/files.h"
#include "tools/vision/codecs.h"
#include "tools/vision/encoding.h"

namespace dusknet {
namespace {

std::string extension(const std::string& path) { return lowered(Path(path).extension().string()); }

void check_channels(int channels) {
  if (channels > 4) fail(ErrorKind::cfg, {}, "the network takes {} channels, but an image has at most 4", channels);
}

// EXIF's orientations 2 to 8 are the other seven ways to mirror and transpose.
Bitmap upright(const Bitmap& stored, int orientation) {
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Bitmap result = stored;
  if (transposed) {
    std::swap(result.width, result.height);
    std::swap(result.reduced_from.width, result.reduced_from.height);
  }
  std::uint8_t* to = result.bytes.data();
  for (int y = 0; y < result.height; ++y) {
    for (int x = 0; x < result.width; ++x) {
      const int across = transposed ? y : x, down = transposed ? x : y;
      const size_t column = from_right ? stored.width - 1 - across : across,
                   row = from_bottom ? stored.height - 1 - down : down;
      to = std::copy_n(&stored.bytes[row * stored.row_bytes() + column * stored.pixel_bytes()], stored.pixel_bytes(),
                       to);
    }
  }
  return result;
}

// Where alpha is lost, the picture is blended on white, as a viewer shows it. One that is transparent all over has only
// padding in that channel, as screen captures do.
template <class Sample>
void convert_channels(const Bitmap& from, Bitmap& to) {
  constexpr std::uint64_t kFull = static_cast<Sample>(-1);
  const size_t pixels = static_cast<size_t>(from.width) * from.height;
  const auto read = [&](size_t pixel) {
    std::array<Sample, 4> in{};
    std::memcpy(in.data(), &from.bytes[pixel * from.pixel_bytes()], from.pixel_bytes());
    in[3] = from.channels % 2 == 0 ? in[from.channels - 1] : kFull;
    if (from.channels < 3) in[1] = in[2] = in[0];
    return in;
  };
  bool blends = false;
  for (size_t pixel = 0; from.channels % 2 == 0 && to.channels % 2 == 1 && pixel < pixels && !blends; ++pixel)
    blends = read(pixel)[3] > 0;
  for (size_t pixel = 0; pixel < pixels; ++pixel) {
    std::array<Sample, 4> in = read(pixel);
    for (int c = 0; c < 3 && blends; ++c)
      in[c] = static_cast<Sample>(kFull - ((kFull - in[c]) * in[3] + kFull / 2) / kFull);
    const Sample grey[] = {static_cast<Sample>((77 * in[0] + 150 * in[1] + 29 * in[2]) >> 8), in[3]};
    std::memcpy(&to.bytes[pixel * to.pixel_bytes()], to.channels < 3 ? grey : in.data(), to.pixel_bytes());
  }
}

Bitmap with_own_pixels(const Bitmap& lent) {
  Bitmap own{.width = lent.width, .height = lent.height, .channels = lent.channels};
  own.bytes.reserve(own.row_bytes() * own.height);
  for (int y = 0; y < own.height; ++y) {
    std::uint8_t* pixel = &*own.bytes.insert(own.bytes.end(), lent.row(y), lent.row(y) + own.row_bytes());
    for (int x = 0; x < lent.width && lent.lent.blue_first; ++x, pixel += lent.channels) std::swap(pixel[0], pixel[2]);
  }
  return own;
}

const Decoder& read_header(std::string_view bytes, const std::string& name, Bitmap& bitmap) {
  if (bytes.empty()) fail(ErrorKind::image, {name}, "is empty");
  for (const Decoder* decoder :
       {&kJpegDecoder, &kWebpDecoder, &kPnmDecoder, &kTiffDecoder, &kHeifDecoder, &kStbDecoder}) {
    if (const char* lack = decoder->lack != nullptr ? decoder->lack(bytes) : nullptr)
      fail(ErrorKind::image, {name}, "{}", lack);
    if (bytes.size() <= kMaxImageBytes && decoder->read_header(bytes, bitmap) && bitmap.width > 0 && bitmap.height > 0)
      return *decoder;
  }
  fail(ErrorKind::image, {name},
       "is damaged, or not a JPEG, PNG, WebP, TIFF, HEIC, GIF, uncompressed BMP or binary PNM image; convert it to one "
       "of these");
}

Size upright_size(const Bitmap& stored, int orientation) {
  return orientation >= 5 ? Size{stored.height, stored.width} : Size{stored.width, stored.height};
}

// The largest power of two that leaves half as many pixels again as are needed, for zooming and interpolation.
int reduction_for(Size photo, Size needed) {
  constexpr int kLargePhoto = 960;  // smaller ones decode quickly, and keep the results that Darknet gives
  int reduction = 1;
  while (needed.width > 0 && std::max(photo.width, photo.height) / reduction >= kLargePhoto &&
         photo.width / reduction >= 3 * needed.width && photo.height / reduction >= 3 * needed.height)
    reduction *= 2;
  return reduction;
}

// Each pixel is the mean of four.
Bitmap halved(const Bitmap& from) {
  Bitmap to{from.width / 2, from.height / 2, from.channels};
  to.bytes.resize(to.row_bytes() * to.height);
  const size_t channels = from.channels, below = from.row_bytes();
  std::uint8_t* out = to.bytes.data();
  for (size_t y = 0; y < static_cast<size_t>(to.height); ++y) {
    const std::uint8_t* in = &from.bytes[2 * y * below];
    for (int x = 0; x < to.width; ++x, in += 2 * channels) {
      for (size_t c = 0; c < channels; ++c)
        *out++ = (in[c] + in[c + channels] + in[c + below] + in[c + below + channels] + 2) / 4;
    }
  }
  return to;
}

}  // namespace

Bitmap decode_bitmap(std::string_view bytes, const std::string& name, int channels, Size needed) {
  check_channels(channels);
  Bitmap bitmap;
  const Decoder& decoder = read_header(bytes, name, bitmap);
  const Size stored{bitmap.width, bitmap.height};
  if (std::int64_t{stored.width} * stored.height > kMaxImagePixels) {
    fail(ErrorKind::image, {name}, "has {}x{} pixels, past the limit of 2^28; scale it down or cut it into tiles",
         stored.width, stored.height);
  }
  require_memory(2 * bitmap.row_bytes() / bitmap.channels * std::max(channels, bitmap.channels) * bitmap.height,
                 name);  // the decoder's copy and ours
  const int orientation = exif_orientation(bytes),
            reduction = bitmap.wide ? 1 : reduction_for(upright_size(bitmap, orientation), needed);
  if (const std::string reason = decoder.read_pixels(bytes, channels, reduction, bitmap); !reason.empty())
    fail(ErrorKind::image, {name}, "is cut short, damaged, or of a kind that cannot be read ({})", reason);
  if (channels > 0 && bitmap.channels != channels) bitmap = with_channels(std::move(bitmap), channels);
  while (bitmap.width > divide_up(stored.width, reduction)) bitmap = halved(bitmap);
  if (reduction > 1) bitmap.reduced_from = stored;
  return orientation == 1 ? std::move(bitmap) : upright(bitmap, orientation);
}

Bitmap load_bitmap(const std::string& path, int channels, Size needed) {
  return decode_bitmap(read_file(path, kMaxImageBytes), path, channels, needed);
}

ImageHeader read_image_header(const std::string& path) {
  constexpr size_t kUsualHeader = 80 << 10;  // a JPEG's EXIF block, and its tables
  std::string bytes = read_start(path, kUsualHeader);
  Bitmap header;
  if (!kJpegDecoder.read_header(bytes, header) || header.width == 0)
    read_header(bytes = read_file(path, kMaxImageBytes), path, header);
  const int orientation = exif_orientation(bytes);
  return {.size = upright_size(header, orientation), .orientation = orientation};
}

bool have_one_shape(Size a, Size b) {
  const double ratio = 1.0 * a.width * b.height / a.height / b.width;
  return std::abs(ratio - 1) <= std::max(0.02, 0.5 / std::min({a.width, a.height, b.width, b.height}));
}

bool is_drawing(const std::string& path) {
  return is_file(path) && read_start(path, 128).find(kDrawn) != std::string::npos;
}

void save_bitmap(const Bitmap& bitmap, const std::string& path, std::string_view signature,
                 const std::string& palette) {
  const bool jpeg = extension(path) == ".jpg" || extension(path) == ".jpeg";
  if (jpeg && bitmap.channels % 2 == 0) return save_bitmap(with_channels(bitmap, bitmap.channels - 1), path, signature);
  write_result_file(path, jpeg ? encode_jpeg(bitmap, signature) : encode_png(bitmap, signature, palette));
}

std::shared_ptr<const Bitmap> reduced(std::shared_ptr<const Bitmap> bitmap, Size needed) {
  const Size full = bitmap->full_size();
  for (int reduction = bitmap->wide ? 1 : reduction_for(full, needed); reduction > 1; reduction /= 2) {
    Bitmap half = halved(*bitmap);
    half.reduced_from = full;
    bitmap = std::make_shared<Bitmap>(std::move(half));
  }
  return bitmap;
}

Bitmap cropped(const Bitmap& bitmap, const PixelBox& area) {
  Bitmap part{area.width, area.height, bitmap.channels, bitmap.wide};
  part.bytes.resize(part.row_bytes() * part.height);
  for (int y = 0; y < area.height; ++y)
    std::copy_n(&bitmap.bytes[(area.top + y) * bitmap.row_bytes() + area.left * bitmap.pixel_bytes()], part.row_bytes(),
                &part.bytes[y * part.row_bytes()]);
  return part;
}

Bitmap mirror_image(const Bitmap& bitmap) { return upright(bitmap, /*orientation=*/2); }

Bitmap with_8_bits(Bitmap bitmap) {
  if (!std::exchange(bitmap.wide, false)) return bitmap;
  for (size_t i = 0; 2 * i < bitmap.bytes.size(); ++i) bitmap.bytes[i] = bitmap.bytes[2 * i + 1];
  bitmap.bytes.resize(bitmap.bytes.size() / 2);
  return bitmap;
}

Bitmap with_channels(Bitmap bitmap, int channels) {
  check_channels(channels);
  if (bitmap.lent.first) bitmap = with_own_pixels(bitmap);
  if (bitmap.channels == channels) return bitmap;
  Bitmap result{bitmap.width, bitmap.height, channels, bitmap.wide, {}, bitmap.reduced_from};
  result.bytes.resize(result.row_bytes() * result.height);
  (bitmap.wide ? convert_channels<std::uint16_t> : convert_channels<std::uint8_t>)(bitmap, result);
  return result;
}

bool has_image_extension(const std::string& path) {
  constexpr std::string_view kEndings[] = {".jpg", ".jpeg", ".jpe",  ".jfif", ".png", ".bmp",  ".ppm",  ".pgm",
                                           ".pnm", ".tif",  ".tiff", ".webp", ".gif", ".heic", ".heif", ".avif"};
  return std::ranges::count(kEndings, extension(path)) > 0;
}

}  // namespace dusknet
