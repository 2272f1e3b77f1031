// HEIC and AVIF, through libheif, which also turns the picture as its file says.

#include "tools/vision/codecs.h"

#ifdef DUSKNET_HEIF_LIBRARY
#include <libheif/heif.h>

#include <algorithm>
#include <memory>

#include "tools/vision/optional_library.h"

namespace dusknet {
namespace {

const OptionalLibrary& heif_library() {
  static const OptionalLibrary library(DUSKNET_HEIF_LIBRARY);
  return library;
}
#define HEIF_CALL(name) heif_library().function<decltype(name)>(#name)

// The file's main picture, before it is decoded.
struct HeifFile {
  explicit HeifFile(std::string_view bytes) {
    [[maybe_unused]] static const heif_error started = HEIF_CALL(heif_init)(nullptr);  // which loads the decoders
    context = HEIF_CALL(heif_context_alloc)();
    if (HEIF_CALL(heif_context_read_from_memory_without_copy)(context, bytes.data(), bytes.size(), nullptr).code ==
        heif_error_Ok)
      HEIF_CALL(heif_context_get_primary_image_handle)(context, &handle);
  }
  HeifFile(const HeifFile&) = delete;
  ~HeifFile() {
    if (handle != nullptr) HEIF_CALL(heif_image_handle_release)(handle);
    HEIF_CALL(heif_context_free)(context);
  }

  heif_context* context = nullptr;
  heif_image_handle* handle = nullptr;
};

bool read_heif_header(std::string_view bytes, Bitmap& bitmap) {
  if (!is_heif(bytes)) return false;
  const HeifFile file(bytes);
  if (file.handle == nullptr) return false;
  bitmap = {.width = HEIF_CALL(heif_image_handle_get_width)(file.handle),
            .height = HEIF_CALL(heif_image_handle_get_height)(file.handle),
            .channels = HEIF_CALL(heif_image_handle_has_alpha_channel)(file.handle) != 0 ? 4 : 3};
  return true;
}

std::string read_heif_pixels(std::string_view bytes, int /*channels*/, int /*reduction*/, Bitmap& bitmap) {
  const HeifFile file(bytes);
  heif_image* decoded = nullptr;
  const heif_chroma layout = bitmap.channels == 4 ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB;
  const heif_error error = HEIF_CALL(heif_decode_image)(file.handle, &decoded, heif_colorspace_RGB, layout, nullptr);
  if (error.code == heif_error_Unsupported_feature || error.code == heif_error_Plugin_loading_error)
    return std::string(error.message) + "; for HEIC, the package libheif-plugin-libde265 may be missing";
  if (error.code != heif_error_Ok) return error.message;
  const std::shared_ptr<heif_image> image(decoded, HEIF_CALL(heif_image_release));
  if (HEIF_CALL(heif_image_get_width)(decoded, heif_channel_interleaved) != bitmap.width ||
      HEIF_CALL(heif_image_get_height)(decoded, heif_channel_interleaved) != bitmap.height)
    return "its pixels are not of the size that it states";
  int stride = 0;
  const std::uint8_t* row = HEIF_CALL(heif_image_get_plane_readonly)(decoded, heif_channel_interleaved, &stride);
  bitmap.bytes.reserve(bitmap.row_bytes() * bitmap.height);
  for (int y = 0; y < bitmap.height; ++y, row += stride)
    bitmap.bytes.insert(bitmap.bytes.end(), row, row + bitmap.row_bytes());
  return "";
}

const char* lack_for_heif(std::string_view bytes) {
  return is_heif(bytes) && !heif_library().is_loaded() ? "is a HEIC or AVIF, which needs " DUSKNET_HEIF_LIBRARY
                                                         "; install the package libheif1, or convert it to JPEG"
                                                       : nullptr;
}

}  // namespace

const Decoder kHeifDecoder{read_heif_header, read_heif_pixels, lack_for_heif};

}  // namespace dusknet
#else
const dusknet::Decoder dusknet::kHeifDecoder{
    .read_header = [](std::string_view, Bitmap&) { return false; },
    .lack =
        [](std::string_view bytes) {
          return is_heif(bytes) ? "is a HEIC or AVIF, which this build cannot read; install the package libheif-dev "
                                  "and build again, or convert it to JPEG"
                                : nullptr;
        }};
#endif
