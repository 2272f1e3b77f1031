// JPEG, through libjpeg-turbo, which also supplies the Huffman tables that webcams leave out.

#include <csetjmp>
#include <cstdio>

// jpeglib.h needs <cstdio> before it.
#include <jpeglib.h>
// And this needs the configuration that jpeglib.h reads.
#include <jerror.h>

#include "tools/vision/codecs.h"

namespace dusknet {
namespace {

// The library reports an error by never returning, so its calls are made inside attempt().
class Decompressor {
 public:
  Decompressor() {
    info.err = jpeg_std_error(&errors_);
    info.client_data = this;
    errors_.error_exit = give_up;
    // Lost or damaged pixels are only warnings there. Stray bytes, and a missing end after a whole scan, are harmless.
    errors_.emit_message = [](j_common_ptr common, int /*level*/) {
      const int code = common->err->msg_code;
      const jpeg_decompress_struct& state = *reinterpret_cast<j_decompress_ptr>(common);
      // Only a single scan of Huffman codes knows where it ends.
      const bool needs_end =
          state.progressive_mode != 0 || state.arith_code != 0 || state.comps_in_scan < state.num_components;
      if ((code == JWRN_JPEG_EOF && needs_end) || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
          code == JWRN_MUST_RESYNC)
        give_up(common);
    };
  }
  Decompressor(const Decompressor&) = delete;
  ~Decompressor() { jpeg_destroy_decompress(&info); }

  // Reads the header, and then calls `work`, which may hold nothing that has a destructor.
  template <class Work>
  bool attempt(std::string_view bytes, const Work& work) {
    if (setjmp(way_back_) != 0) return false;
    jpeg_create_decompress(&info);
    jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_read_header(&info, TRUE);
    work();
    return true;
  }

  jpeg_decompress_struct info{};
  char reason[JMSG_LENGTH_MAX] = {};

 private:
  [[noreturn]] static void give_up(j_common_ptr common) {
    auto* self = static_cast<Decompressor*>(common->client_data);
    common->err->format_message(common, self->reason);
    std::longjmp(self->way_back_, 1);
  }

  jpeg_error_mgr errors_{};
  std::jmp_buf way_back_{};
};

bool read_jpeg_header(std::string_view bytes, Bitmap& bitmap) {
  Decompressor jpeg;
  if (!bytes.starts_with("\xFF\xD8") || !jpeg.attempt(bytes, [] {})) return false;
  bitmap = {static_cast<int>(jpeg.info.image_width), static_cast<int>(jpeg.info.image_height),
            jpeg.info.num_components == 1 ? 1 : 3};
  return true;
}

// Adobe stores ink inverted, so a colour is its channel times black's.
void ink_to_rgb(Bitmap& bitmap) {
  const size_t pixels = bitmap.bytes.size() / 4;
  for (size_t i = 0; i < pixels; ++i) {
    const int black = bitmap.bytes[4 * i + 3];
    for (size_t c = 0; c < 3; ++c) bitmap.bytes[3 * i + c] = (bitmap.bytes[4 * i + c] * black + 127) / 255;
  }
  bitmap.channels = 3;
  bitmap.bytes.resize(3 * pixels);
}

std::string read_jpeg_pixels(std::string_view bytes, int channels, int reduction, Bitmap& bitmap) {
  constexpr int kMostReduction = 8;  // a block's mean
  Decompressor jpeg;
  jpeg_decompress_struct& info = jpeg.info;
  const bool whole = jpeg.attempt(bytes, [&] {
    const bool grey = info.num_components == 1 || (channels == 1 && info.jpeg_color_space == JCS_YCbCr);
    info.out_color_space = info.num_components == 4 ? JCS_CMYK : grey ? JCS_GRAYSCALE : JCS_RGB;
    info.scale_denom = lesser(reduction, kMostReduction);
    jpeg_start_decompress(&info);
    bitmap.width = static_cast<int>(info.output_width);
    bitmap.height = static_cast<int>(info.output_height);
    bitmap.channels = info.output_components;
    bitmap.bytes.resize(bitmap.row_bytes() * bitmap.height);
    while (info.output_scanline < info.output_height) {
      JSAMPROW row = &bitmap.bytes[info.output_scanline * bitmap.row_bytes()];
      jpeg_read_scanlines(&info, &row, 1);
    }
  });
  // An interrupted copy can leave zeros in place of the rest, and those decode without complaint.
  if (whole && bytes.ends_with(std::string(4, '\0')) &&
      bytes.find("\xFF\xD9", bytes.rfind("\xFF\xDA")) == std::string_view::npos)
    return "it ends in zeros";
  if (whole && bitmap.channels == 4) ink_to_rgb(bitmap);
  return jpeg.reason;
}

}  // namespace

const Decoder kJpegDecoder{read_jpeg_header, read_jpeg_pixels};

}  // namespace dusknet
