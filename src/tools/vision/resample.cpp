#include "tools/vision/resample.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace dusknet {
namespace {

// Samples [first, end) of the blend of two source rows, on the scale of 0 to 1.
template <class Sample>
void blend_rows(const Bitmap& bitmap, Blend row, const Colour& fill, int first, int end, float* line) {
  constexpr float kScale = 1.0F / static_cast<Sample>(-1);
  const auto samples = [&](int y) { return reinterpret_cast<const Sample*>(bitmap.row(std::max(y, 0))); };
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

// Along one axis: the picture's `source` cells are resized to `resized`, which begin at cell `offset` of the input's
// `input` cells. A crop's offset is negative.
struct Span {
  int source, input;
  std::int64_t resized, offset = 0;

  std::vector<Blend> blends(const Preparation& preparation) const {
    std::vector<Blend> result(input);
    for (int i = 0; i < input; ++i) {
      const std::int64_t cell = clamped<std::int64_t>(i - offset, 0, resized - 1);
      if (cell != i - offset && preparation.fit == Fit::letterbox) continue;
      const float place = position(cell, preparation.interpolation);
      const int low = std::min(static_cast<int>(place), source - 1);
      result[i] = {.low = low, .high = std::min(low + 1, source - 1), .weight = place - static_cast<float>(low)};
    }
    return result;
  }

  // The position of a resized cell's centre, in the source's cells.
  float position(std::int64_t cell, Interpolation interpolation) const {
    if (interpolation != Interpolation::darknet) {
      const double centre = (static_cast<double>(cell) + 0.5) * source / static_cast<double>(resized) - 0.5;
      return static_cast<float>(clamped(centre, 0.0, source - 1.0));
    }
    if (cell == resized - 1) return static_cast<float>(source - 1);
    return static_cast<float>(cell) * (static_cast<float>(source - 1) / static_cast<float>(resized - 1));
  }

  // Sets `resized` so that the picture keeps its shape. Darknet and torchvision round down, as does YOLOX, with its top
  // left. The others round as Python does: a half goes to the even side.
  void follow(const Span& other, const Preparation& preparation) {
    const bool nearest = preparation.interpolation == Interpolation::linear && !preparation.top_left;
    const double exact = static_cast<double>(source * other.resized) / other.source;
    resized = std::max<std::int64_t>(1, std::llrint(nearest ? exact : std::floor(exact)));
  }
  // Takes whole units of padding off both ends, so that the picture still meets the network's cells as it did.
  void trim(int unit) {
    const std::int64_t before = offset / unit * unit, after = (input - offset - resized) / unit * unit;
    input -= static_cast<int>(before + after);
    offset -= before;
  }
  float share(std::int64_t cells) const { return static_cast<float>(cells) / static_cast<float>(input); }
};

// A cell's mean of source cells under a triangle, which is as wide as two of whichever cells are the larger.
struct Taps {
  int first = 0;
  std::vector<float> weights = {};  // none where the cell lies off the picture

  Taps(const Span& axis, int index) {
    const std::int64_t cell = index - axis.offset;
    if (cell < 0 || cell >= axis.resized) return;
    const double scale = axis.source / static_cast<double>(axis.resized), reach = std::max(scale, 1.0),
                 centre = (static_cast<double>(cell) + 0.5) * scale;
    first = static_cast<int>(std::max(centre - reach + 0.5, 0.0));
    for (int i = first; i < axis.source && i + 0.5 < centre + reach; ++i)
      weights.push_back(static_cast<float>(1 - std::abs(i + 0.5 - centre) / reach));
    const float sum = std::accumulate(weights.begin(), weights.end(), 0.0F);
    for (float& weight : weights) weight /= sum;
  }
};

template <class Sample>
void resample_smoothly(const Bitmap& bitmap, const Span& x, const Span& y, float fill, const View& to) {
  std::vector<Taps> columns;
  columns.reserve(to.w);
  for (int column = 0; column < to.w; ++column) columns.emplace_back(x, column);
  std::vector<float> line(static_cast<size_t>(bitmap.width) * to.c);
  for (int row = 0; row < to.h; ++row) {
    const Taps down(y, row);
    std::ranges::fill(line, 0.0F);
    for (size_t tap = 0; tap < down.weights.size(); ++tap) {
      const auto* samples = reinterpret_cast<const Sample*>(bitmap.row(down.first + static_cast<int>(tap)));
      const float weight = down.weights[tap] / static_cast<Sample>(-1);
      for (size_t i = 0; i < line.size(); ++i) line[i] += weight * static_cast<float>(samples[i]);
    }
    for (int column = 0; column < to.w; ++column) {
      const Taps& across = columns[column];
      for (int c = 0; c < to.c; ++c) {
        float sum = down.weights.empty() || across.weights.empty() ? fill : 0;
        for (size_t tap = 0; tap < across.weights.size(); ++tap)
          sum += across.weights[tap] * line[(across.first + tap) * to.c + c];
        to.row(0, row, column)[c] = sum;
      }
    }
  }
}

}  // namespace

std::vector<Blend> linear_blends(int source, float origin, float step, int begin, int end) {
  std::vector<Blend> blends(end - begin);
  for (int i = begin; i < end; ++i) {
    const float centre = origin + step * (static_cast<float>(i) + 0.5F);
    if (!(centre >= 0 && centre <= static_cast<float>(source))) continue;
    const float place = clamped(centre - 0.5F, 0.0F, static_cast<float>(source - 1));
    const int low = static_cast<int>(place);
    blends[i - begin] = {.low = low, .high = std::min(low + 1, source - 1), .weight = place - static_cast<float>(low)};
  }
  return blends;
}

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

namespace {

// Where the picture goes in an input of that size, across and down.
std::array<Span, 2> spans_for(const Bitmap& bitmap, const Preparation& preparation, Size input) {
  const Interpolation interpolation = preparation.interpolation;
  Span x{.source = bitmap.width, .input = input.width, .resized = input.width};
  Span y{.source = bitmap.height, .input = input.height, .resized = input.height};
  const bool wider = x.resized * y.source < y.resized * x.source;  // than the input
  if (preparation.fit == Fit::letterbox) {
    (wider ? y : x).follow(wider ? x : y, preparation);
  } else if (preparation.fit == Fit::centre_crop &&
             (x.source != input.width || y.source != input.height || preparation.crop_share < 1)) {
    // The photo just covers the input, but for Darknet, which fits its shorter side to the input's width.
    const bool is_darknets = interpolation == Interpolation::darknet,
               by_width = is_darknets ? x.source < y.source : !wider;
    Span &shorter = by_width ? x : y, &longer = by_width ? y : x;
    shorter.resized =
        std::lround(static_cast<float>(is_darknets ? input.width : shorter.input) / preparation.crop_share);
    longer.follow(shorter, preparation);
  }
  const bool centred = preparation.fit != Fit::letterbox || !preparation.top_left;
  for (Span* axis : {&x, &y}) axis->offset = centred ? (axis->input - axis->resized) / 2 : 0;
  for (Span* axis : {&x, &y}) {
    if (centred && interpolation == Interpolation::smooth)
      axis->offset = std::llrint(static_cast<double>(axis->input - axis->resized) / 2);  // as Python rounds
    if (preparation.fit == Fit::letterbox && preparation.trim > 0) axis->trim(preparation.trim);
  }
  return {x, y};
}

}  // namespace

Size trimmed_size(const Bitmap& bitmap, const Preparation& preparation, Size input) {
  const auto [x, y] = spans_for(bitmap, preparation, input);
  return {.width = x.input, .height = y.input};
}

Frame fit_image(const Bitmap& bitmap, const Preparation& preparation, const View& to, std::optional<Size> untrimmed) {
  if (bitmap.channels != to.c) return fit_image(with_channels(bitmap, to.c), preparation, to, untrimmed);
  const auto [x, y] = spans_for(bitmap, preparation, untrimmed.value_or(Size{.width = to.w, .height = to.h}));
  const float fill = preparation.fill;
  if (preparation.interpolation == Interpolation::smooth) {
    (bitmap.wide ? resample_smoothly<std::uint16_t> : resample_smoothly<std::uint8_t>)(bitmap, x, y, fill, to);
  } else {
    resample(bitmap, x.blends(preparation), y.blends(preparation), {fill, fill, fill, fill}, to);
  }
  for (int pixel = 0; bitmap.lent.blue_first && pixel < to.pixels(); ++pixel)
    std::swap(to.row(pixel)[0], to.row(pixel)[2]);

  Frame frame{
      .left = x.share(x.offset), .top = y.share(y.offset), .width = x.share(x.resized), .height = y.share(y.resized)};
  const bool centred = preparation.fit != Fit::letterbox || !preparation.top_left;
  if (centred && preparation.interpolation == Interpolation::darknet) {  // it takes an odd margin to be split evenly
    frame.left = (1 - frame.width) / 2;
    frame.top = (1 - frame.height) / 2;
  }
  return frame;
}

}  // namespace dusknet
