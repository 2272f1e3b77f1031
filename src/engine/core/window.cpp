#include "engine/core/window.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "engine/core/error.h"

namespace dusknet {
namespace {

constexpr std::int64_t kMaxEntries = 1 << 28;

int padding_source(int position, PadMode mode, int inputs) {
  if (position >= 0 && position < inputs) return position;
  switch (mode) {
    case PadMode::replicate: return position < 0 ? 0 : inputs - 1;
    case PadMode::reflect: return position < 0 ? -position : 2 * (inputs - 1) - position;
    case PadMode::circular: return position < 0 ? position + inputs : position - inputs;
    default: return -1;
  }
}

void check_amounts(int before, int after, const char* name) {
  if (std::min(before, after) < -kMaxSide || std::max(before, after) > kMaxSide) {
    fail(ErrorKind::argument, {}, "padding of {} and {} along the {} is past the limit of {}", before, after, name,
         kMaxSide);
  }
}

}  // namespace

int Axis::outputs(int inputs) const {
  const std::int64_t padded = std::int64_t{inputs} + before + after, span = std::int64_t{size - 1} * dilation + 1;
  const std::int64_t slack = padded - span + (ceil_mode ? stride - 1 : 0);
  if (slack < 0)
    fail(ErrorKind::argument, {}, "a window of {} does not fit in {} cells, padding included", span, padded);
  std::int64_t count = slack / stride + 1;
  if (ceil_mode && count > 1 && (count - 1) * stride - before >= inputs + std::min(after, 0)) --count;
  if (count * size > kMaxEntries) {
    fail(ErrorKind::argument, {}, "{} windows of {} are past the limit of 2^28 taps along an axis", count, size);
  }
  return static_cast<int>(count);
}

Axis pool_axis(PoolAxis axis, bool ceil_mode, int inputs, const char* name) {
  if (axis.size < 0 || axis.stride < 1 || axis.before < 0) {
    fail(ErrorKind::argument, {},
         "along the {}, size ({}) and padding before ({}) must not be negative and stride ({}) must be positive", name,
         axis.size, axis.before, axis.stride);
  }
  check_amounts(axis.before, axis.after, name);
  if (axis.size == 0 && (axis.before != 0 || axis.after != 0)) {
    fail(ErrorKind::argument, {}, "a window over the whole {} takes no padding", name);
  }
  const Axis window{axis.size == 0 ? inputs : axis.size, axis.stride, axis.before, axis.after, 1, ceil_mode};
  const int real = inputs + std::min(axis.after, 0);
  const std::int64_t last_start = std::int64_t{window.outputs(inputs) - 1} * axis.stride - axis.before;
  if (real < 1 || window.size <= axis.before || last_start >= real) {
    fail(ErrorKind::argument, {},
         "along the {} ({} cells), padding of {} and {} leaves a window of {} empty; use less padding or a larger "
         "window",
         name, inputs, axis.before, axis.after, window.size);
  }
  return window;
}

int padded_length(PadAxis axis, PadMode mode, int inputs, const char* name) {
  check_amounts(axis.before, axis.after, name);
  const int widest = std::max(axis.before, axis.after), most = mode == PadMode::reflect ? inputs - 1 : inputs;
  if ((mode == PadMode::reflect || mode == PadMode::circular) && widest > most) {
    fail(ErrorKind::argument, {}, "{} padding of {} is too wide for the {} ({} cells); the most is {}",
         mode == PadMode::reflect ? "reflect" : "circular", widest, name, inputs, most);
  }
  const std::int64_t length = std::int64_t{inputs} + axis.before + axis.after;
  if (length < 1 || length > kMaxEntries) {
    fail(ErrorKind::argument, {}, "padding of {} and {} gives the {} a length of {}; it must be 1 to 2^28", axis.before,
         axis.after, name, length);
  }
  return static_cast<int>(length);
}

AxisTable AxisTable::window(const Axis& axis, int inputs, bool count_padding) {
  std::vector<int> sources, divisors(axis.outputs(inputs));
  for (size_t output = 0; output < divisors.size(); ++output) {
    for (std::int64_t tap = 0; tap < axis.size; ++tap) {
      const std::int64_t position = static_cast<std::int64_t>(output) * axis.stride - axis.before + tap * axis.dilation;
      const bool overhangs = position >= std::int64_t{inputs} + axis.after;
      const bool real = position >= 0 && position < inputs && !overhangs;
      sources.push_back(real ? static_cast<int>(position) : -1);
      if (count_padding ? !overhangs : real) ++divisors[output];
    }
  }
  return {inputs, axis.size, std::move(sources), divisors};
}

AxisTable AxisTable::padding(PadAxis axis, PadMode mode, int inputs) {
  std::vector<int> sources;
  for (int position = -axis.before; position < inputs + axis.after; ++position) {
    sources.push_back(padding_source(position, mode, inputs));
  }
  return {inputs, 1, sources, std::vector<int>(sources.size(), 1)};
}

AxisTable AxisTable::repeat(int times, int inputs) {
  std::vector<int> sources;
  for (int position = 0; position < inputs; ++position) sources.insert(sources.end(), times, position);
  return {inputs, 1, sources, std::vector<int>(sources.size(), 1)};
}

AxisTable AxisTable::resampling(Resampling kind, int inputs, int outputs, std::vector<float>& weights) {
  constexpr double kSharpness = -0.75;  // a, in Keys' cubic
  const int taps = kind == Resampling::cubic ? 4 : 2;
  std::vector<int> sources;
  for (int output = 0; output < outputs; ++output) {
    double place = (output + 0.5) * inputs / outputs - 0.5;
    if (kind == Resampling::aligned) place = output * (inputs - 1.0) / std::max(outputs - 1, 1);
    const int first = static_cast<int>(std::floor(place)) + 1 - taps / 2;
    for (int source = first; source < first + taps; ++source) {
      const double d = std::abs(place - source);
      double weight = 1 - d;
      if (kind == Resampling::cubic && d <= 1) weight = ((kSharpness + 2) * d - kSharpness - 3) * d * d + 1;
      if (kind == Resampling::cubic && d > 1) weight = (((d - 5) * d + 8) * d - 4) * kSharpness;
      sources.push_back(clamped(source, 0, inputs - 1));
      weights.push_back(static_cast<float>(weight));
    }
  }
  return {inputs, taps, sources, std::vector<int>(outputs, 1)};
}

AxisTable::AxisTable(int inputs, int taps, std::vector<int> sources, const std::vector<int>& divisors)
    : inputs_(inputs), outputs_(static_cast<int>(divisors.size())), taps_(taps), words_(std::move(sources)) {
  // A counting sort of the entries by source.
  const int entries = outputs_ * taps_;
  std::vector<int> first(inputs + size_t{1});
  for (const int source : words_) {
    if (source >= 0) ++first[source + 1];
  }
  std::partial_sum(first.begin(), first.end(), first.begin());
  std::vector<int> readers(first.back()), next = first;
  for (int entry = 0; entry < entries; ++entry) {
    if (words_[entry] >= 0) readers[next[words_[entry]]++] = entry;
  }
  words_.insert(words_.end(), divisors.begin(), divisors.end());
  words_.insert(words_.end(), first.begin(), first.end());
  words_.insert(words_.end(), readers.begin(), readers.end());
}

AxisIndex AxisTable::index(const int* words) const {
  const int* divisors = words + static_cast<size_t>(outputs_) * taps_;
  return {taps_, words, divisors, divisors + outputs_, divisors + outputs_ + inputs_ + 1};
}

}  // namespace dusknet
