#include "vision/resample.h"

#include <algorithm>
#include <cstring>

namespace dusknet {
namespace {

// Samples [first, end) of the blend of two source rows, on the scale of 0 to 1.
template <class Sample>
void blend_rows(const Bitmap& bitmap, Blend row, const Colour& fill, int first, int end, float* line) {
  constexpr float kScale = 1.0F / static_cast<Sample>(-1);
  const auto samples = [&](int y) {
    return reinterpret_cast<const Sample*>(&bitmap.bytes[std::max(y, 0) * bitmap.row_bytes()]);
  };
  const Sample *low = samples(row.low), *high = samples(row.high);
  const float low_share = row.low < 0 ? 0 : 1 - row.weight, high_share = row.high < 0 ? 0 : row.weight;
  const float a = low_share * kScale, b = high_share * kScale;
  for (int i = first; i < end; ++i) line[i] = a * static_cast<float>(low[i]) + b * static_cast<float>(high[i]);
  if (row.low >= 0 && row.high >= 0) return;
  for (int i = first; i < end; i += bitmap.channels) {
    for (int c = 0; c < bitmap.channels; ++c) line[i + c] += (1 - low_share - high_share) * fill[c];
  }
}

// Four floats at a time whatever the channels, so that the compiler makes one vector of them; the next pixel
// overwrites the excess.
void blend_columns(const float* line, const std::vector<Blend>& columns, int channels, float* to) {
  for (const Blend& column : columns) {
    Colour low, high;
    std::memcpy(low.data(), line + ptrdiff_t{column.low} * channels, sizeof low);
    std::memcpy(high.data(), line + ptrdiff_t{column.high} * channels, sizeof high);
    for (size_t c = 0; c < low.size(); ++c) low[c] += column.weight * (high[c] - low[c]);
    std::memcpy(to, low.data(), sizeof low);
    to += channels;
  }
}

// `count` outputs of a resize from `source` to `resized` cells, starting at cell `first` of the result.
std::vector<Blend> resize_axis(int source, std::int64_t resized, std::int64_t first, int count, bool repeat_edges) {
  const float step = resized > 1 ? static_cast<float>(source - 1) / static_cast<float>(resized - 1) : 0;
  std::vector<Blend> blends(count);
  for (int i = 0; i < count; ++i) {
    const std::int64_t cell = clamped<std::int64_t>(first + i, 0, resized - 1);
    if (cell != first + i && !repeat_edges) continue;
    const float position = cell == resized - 1 ? static_cast<float>(source - 1) : static_cast<float>(cell) * step;
    const int low = std::min(static_cast<int>(position), source - 1);
    blends[i] = {low, std::min(low + 1, source - 1), position - static_cast<float>(low)};
  }
  return blends;
}

}  // namespace

void resample(const Bitmap& bitmap, const std::vector<Blend>& columns, const std::vector<Blend>& rows,
              const Colour& fill, const View& to, Cell corner) {
  const int channels = bitmap.channels;
  int first = bitmap.width, end = 0;
  for (const Blend& column : columns) {
    for (const int cell : {column.low, column.high}) {
      if (cell >= 0) first = std::min(first, cell);
      end = std::max(end, cell + 1);
    }
  }
  // One source row, with the fill as its pixel number -1.
  std::vector<float> padded((bitmap.width + size_t{1}) * channels + fill.size()),
      result(columns.size() * channels + fill.size());
  float* line = std::copy_n(fill.begin(), channels, padded.data());
  for (const Blend& row : rows) {
    (bitmap.wide ? blend_rows<std::uint16_t> : blend_rows<std::uint8_t>)(bitmap, row, fill, first * channels,
                                                                         end * channels, line);
    blend_columns(line, columns, channels, result.data());
    std::copy_n(result.begin(), columns.size() * channels, to.row(corner.n, corner.y++, corner.x));
  }
}

Frame fit_image(const Bitmap& bitmap, Fit fit, const View& to) {
  if (bitmap.channels != to.c) return fit_image(with_channels(bitmap, to.c), fit, to);
  const std::int64_t source_w = bitmap.width, source_h = bitmap.height;
  std::int64_t w = to.w, h = to.h;
  if (fit == Fit::letterbox) {
    const bool wider = w * source_h < h * source_w;
    (wider ? h : w) = std::max<std::int64_t>(1, wider ? source_h * w / source_w : source_w * h / source_h);
  } else if (fit == Fit::centre_crop && (source_w != w || source_h != h)) {
    h = source_w < source_h ? source_h * to.w / source_w : to.w;
    w = source_w < source_h ? to.w : source_w * to.w / source_h;
  }
  const bool crop = fit == Fit::centre_crop;
  resample(bitmap, resize_axis(bitmap.width, w, (w - to.w) / 2, to.w, crop),
           resize_axis(bitmap.height, h, (h - to.h) / 2, to.h, crop), {0.5F, 0.5F, 0.5F, 0.5F}, to);
  return {static_cast<float>(w) / static_cast<float>(to.w), static_cast<float>(h) / static_cast<float>(to.h)};
}

}  // namespace dusknet
