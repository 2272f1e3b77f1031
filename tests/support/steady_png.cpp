#define STB_IMAGE_WRITE_STATIC
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_WRITE_NO_STDIO
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb_image_write.h>

#include "support/folder.h"
#include "tools/vision/encoding.h"

namespace dusknet {

std::string steady_png(const Bitmap& image) {
  std::string file;
  const auto append = [](void* text, void* bytes, int count) {
    static_cast<std::string*>(text)->append(static_cast<char*>(bytes), count);
  };
  stbi_write_png_to_func(append, &file, image.width, image.height, image.channels, image.bytes.data(), 0);
  constexpr size_t kAfterHeader = 33, kAroundComment = 20;
  return file.insert(kAfterHeader, encode_png(noise(1, 1, 1, 0), kCopied), kAfterHeader,
                     kAroundComment + kCopied.size());
}

}  // namespace dusknet
