#include "tools/vision/encoding.h"

#include <zlib.h>

#include <csetjmp>
#include <cstdio>

// jpeglib.h needs <cstdio> before it.
#include <jpeglib.h>
#include <algorithm>

#include "engine/core/error.h"

namespace dusknet {
namespace {

// The library reports an error by never returning, so compress() holds nothing that has a destructor.
class Compressor {
 public:
  Compressor() {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = [](j_common_ptr common) {
      std::longjmp(static_cast<Compressor*>(common->client_data)->way_back_, 1);
    };
    destination_.init_destination = destination_.term_destination = [](j_compress_ptr) {};
    destination_.empty_output_buffer = [](j_compress_ptr info) {
      static_cast<Compressor*>(info->client_data)->grow();
      return static_cast<boolean>(TRUE);
    };
  }
  Compressor(const Compressor&) = delete;
  ~Compressor() { jpeg_destroy_compress(&info_); }

  bool compress(const Bitmap& bitmap, std::string_view comment) {
    constexpr int kQuality = 92;
    if (setjmp(way_back_) != 0) return false;
    jpeg_create_compress(&info_);
    grow();
    info_.dest = &destination_;
    info_.image_width = bitmap.width;
    info_.image_height = bitmap.height;
    info_.input_components = bitmap.channels;
    info_.in_color_space = bitmap.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&info_);
    jpeg_set_quality(&info_, kQuality, TRUE);
    jpeg_start_compress(&info_, TRUE);
    if (!comment.empty())
      jpeg_write_marker(&info_, JPEG_COM, reinterpret_cast<const JOCTET*>(comment.data()),
                        static_cast<unsigned>(comment.size()));
    for (int y = 0; y < bitmap.height; ++y) {
      auto* row = const_cast<JSAMPROW>(bitmap.row(y));  // which it only reads
      jpeg_write_scanlines(&info_, &row, 1);
    }
    jpeg_finish_compress(&info_);
    bytes.resize(bytes.size() - destination_.free_in_buffer);
    return true;
  }

  std::string bytes;

 private:
  // When all the bytes so far are used.
  void grow() {
    constexpr size_t kLeast = 16 << 10;
    const size_t used = bytes.size();
    bytes.resize(std::max(2 * used, kLeast));
    destination_.next_output_byte = reinterpret_cast<JOCTET*>(&bytes[used]);
    destination_.free_in_buffer = bytes.size() - used;
  }

  jpeg_compress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_destination_mgr destination_{};
  std::jmp_buf way_back_{};
};

std::string big_endian(size_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
          static_cast<char>(value)};
}

void add_chunk(std::string& file, const char* name, std::string_view bytes) {
  file += big_endian(bytes.size());
  const size_t start = file.size();
  file.append(name).append(bytes);
  file += big_endian(crc32_z(0, reinterpret_cast<const Bytef*>(&file[start]), file.size() - start));
}

// Each row less the one above, which leaves small numbers in a photo and runs of zeros in a mask. Looking for longer
// repeats than runs takes several times as long, and saves little.
void add_pixels(std::string& file, const Bitmap& bitmap) {
  constexpr int kWindowBits = 15, kMemoryLevel = 8;
  constexpr std::uint8_t kUpFilter = 2;
  z_stream stream{};
  if (deflateInit2(&stream, 1, Z_DEFLATED, kWindowBits, kMemoryLevel, Z_RLE) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> ending(&stream, deflateEnd);
  const std::vector<std::uint8_t> zeros(bitmap.row_bytes());
  std::vector<std::uint8_t> line(1 + zeros.size(), kUpFilter);
  std::string packed(size_t{64} << 10, '\0');
  for (int y = 0; y < bitmap.height; ++y) {
    std::transform(bitmap.row(y), bitmap.row(y) + zeros.size(), y > 0 ? bitmap.row(y - 1) : zeros.data(), &line[1],
                   std::minus<std::uint8_t>());
    stream.next_in = line.data();
    stream.avail_in = static_cast<uInt>(line.size());
    do {
      stream.next_out = reinterpret_cast<Bytef*>(packed.data());
      stream.avail_out = static_cast<uInt>(packed.size());
      deflate(&stream, y + 1 < bitmap.height ? Z_NO_FLUSH : Z_FINISH);
      if (stream.avail_out < packed.size()) add_chunk(file, "IDAT", {packed.data(), packed.size() - stream.avail_out});
    } while (stream.avail_out == 0);
  }
}

}  // namespace

std::string encode_jpeg(const Bitmap& bitmap, std::string_view comment) {
  Compressor jpeg;
  if (!jpeg.compress(bitmap, comment))
    fail(ErrorKind::image, {}, "a picture of {}x{} cannot be a JPEG, whose sides are at most {}; use PNG", bitmap.width,
         bitmap.height, JPEG_MAX_DIMENSION);
  return std::move(jpeg.bytes);
}

std::string encode_png(const Bitmap& bitmap, std::string_view comment, const std::string& palette) {
  constexpr char kColourTypes[] = {0, 4, 2, 6}, kWithPalette = 3;  // for 1 to 4 channels
  std::string file = "\x89PNG\r\n\x1A\n";
  const std::string form{8, palette.empty() ? kColourTypes[bitmap.channels - 1] : kWithPalette, 0, 0, 0};
  add_chunk(file, "IHDR", big_endian(bitmap.width) + big_endian(bitmap.height) + form);
  add_chunk(file, "tEXt", std::string("Comment\0", 8).append(comment));
  if (!palette.empty()) add_chunk(file, "PLTE", palette);
  add_pixels(file, bitmap);
  add_chunk(file, "IEND", "");
  return file;
}

}  // namespace dusknet
