#include <algorithm>

#include "interface.h"

namespace dusknet::darknet {

std::pair<int, int> fitted_size(int picture_width, int picture_height, int width, int height) {
  const std::int64_t across = std::max(picture_width, 1), down = std::max(picture_height, 1);
  if (width * down < height * across) return {width, std::max(1, static_cast<int>(down * width / across))};
  return {std::max(1, static_cast<int>(across * height / down)), height};
}

// Bilinear, with corners on corners.
void resize_into(const Picture& from, const Picture& to, bool letterbox) {
  if (from.values == nullptr || from.channels != to.channels || from.count() == 0)
    throw Error(ErrorKind::argument, "the image is empty, or has " + std::to_string(from.channels) +
                                         " channels where " + std::to_string(to.channels) + " are needed");
  if (from.width == to.width && from.height == to.height)
    return void(std::copy_n(from.values, from.count(), to.values));
  const auto [width, height] =
      letterbox ? fitted_size(from.width, from.height, to.width, to.height) : std::pair(to.width, to.height);
  std::fill_n(to.values, to.count(), 0.5F);
  struct Blend {
    size_t low, high;
    float weight;
  };
  const auto blend = [](int i, int outputs, int inputs) {
    const float place =
        static_cast<float>(i) * static_cast<float>(inputs - 1) / static_cast<float>(std::max(outputs - 1, 1));
    const size_t last = inputs - 1, low = std::min(static_cast<size_t>(place), last);
    return Blend{low, std::min(low + 1, last), place - static_cast<float>(low)};
  };
  std::vector<Blend> columns(width);
  for (int x = 0; x < width; ++x) columns[x] = blend(x, width, from.width);
  for (size_t c = 0; c < static_cast<size_t>(to.channels); ++c) {
    for (int y = 0; y < height; ++y) {
      const Blend row = blend(y, height, from.height);
      const float *upper = from.values + (c * from.height + row.low) * from.width,
                  *lower = from.values + (c * from.height + row.high) * from.width;
      float* out = to.values + (c * to.height + (to.height - height) / 2 + y) * to.width + (to.width - width) / 2;
      for (const auto [low, high, weight] : columns)
        *out++ = (1 - row.weight) * ((1 - weight) * upper[low] + weight * upper[high]) +
                 row.weight * ((1 - weight) * lower[low] + weight * lower[high]);
    }
  }
}

DARKNET_API Picture make_image(int width, int height, int channels) {
  Picture picture{std::max(width, 0), std::max(height, 0), std::max(channels, 0), nullptr};
  picture.values = allocated<float>(picture.count());
  return picture;
}

DARKNET_API void free_image(Picture picture) { std::free(picture.values); }

DARKNET_API void copy_image_from_bytes(Picture picture, const unsigned char* interleaved) {
  const size_t plane = static_cast<size_t>(picture.width) * picture.height, channels = picture.channels;
  for (size_t c = 0; c < channels; ++c) {
    for (size_t i = 0; i < plane; ++i)
      picture.values[c * plane + i] = static_cast<float>(interleaved[i * channels + c]) / 255;
  }
}

DARKNET_API Picture letterbox_image(Picture picture, int width, int height) {
  const Picture boxed = make_image(width, height, picture.channels);
  if (boxed.count() > 0) or_exit([&] { resize_into(picture, boxed, true); });
  return boxed;
}

DARKNET_API Picture load_image_color(const char* path, int width, int height) {
  return or_exit([&] {
    const Image image = Image::load(path != nullptr ? path : "");
    const Picture whole = make_image(image.width(), image.height(), 3);
    copy_image_from_bytes(whole, image.rgb().data());
    if (width < 1 || height < 1) return whole;
    const Picture stretched = make_image(width, height, 3);
    resize_into(whole, stretched, false);
    free_image(whole);
    return stretched;
  });
}

DARKNET_API void rgbgr_image(Picture picture) {
  const size_t plane = static_cast<size_t>(picture.width) * picture.height;
  if (picture.channels >= 3) std::swap_ranges(picture.values, picture.values + plane, picture.values + 2 * plane);
}

}  // namespace dusknet::darknet
