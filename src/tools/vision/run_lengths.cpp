// In the text, each length from the fourth on is given less the one two before it. A number is in two's complement, 5
// bits to a letter, the lowest first. A letter is '0' plus those bits, and 32 more if another follows.

#include "tools/vision/run_lengths.h"

#include "engine/core/window.h"

namespace dusknet {
namespace {

constexpr int kBitsInLetter = 5, kAnotherFollows = 1 << kBitsInLetter, kSignBit = kAnotherFollows / 2;
constexpr size_t kFirstRelative = 3;

}  // namespace

RunLengths run_lengths_of(const Outline& outline, Size image) {
  RunLengths lengths;
  std::int64_t done = 0;
  for (const PixelRun& run : transposed(outline).runs(image.height, image.width)) {
    const std::int64_t start = std::int64_t{run.row} * image.height + run.left;
    if (lengths.empty() || start > done) lengths.insert(lengths.end(), {start - done, 0});
    lengths.back() += run.right - run.left;
    done = start + run.right - run.left;
  }
  if (const std::int64_t rest = std::int64_t{image.width} * image.height - done; rest > 0) lengths.push_back(rest);
  return lengths;
}

std::optional<Outline> outline_in(const RunLengths& lengths, Size image) {
  if (std::min(image.width, image.height) < 1 || std::max(image.width, image.height) > kMaxSide) return std::nullopt;
  const std::int64_t pixels = std::int64_t{image.width} * image.height;
  PixelRuns columns;
  std::int64_t done = 0;
  for (size_t i = 0; i < lengths.size(); ++i) {
    if (lengths[i] < 0 || lengths[i] > pixels - done) return std::nullopt;
    const std::int64_t end = done + lengths[i];
    while (i % 2 == 1 && done < end) {
      const std::int64_t top = done % image.height, count = std::min(end - done, image.height - top);
      columns.push_back({.row = static_cast<int>(done / image.height),
                         .left = static_cast<int>(top),
                         .right = static_cast<int>(top + count)});
      done += count;
    }
    done = end;
  }
  if (done != pixels) return std::nullopt;
  return transposed(outline_of(columns, {.width = image.height, .height = image.width}));
}

std::string compressed(const RunLengths& lengths) {
  std::string text;
  for (size_t i = 0; i < lengths.size(); ++i) {
    std::int64_t rest = lengths[i] - (i >= kFirstRelative ? lengths[i - 2] : 0);
    for (bool goes_on = true; goes_on;) {
      const auto bits = static_cast<int>(rest & (kAnotherFollows - 1));
      rest >>= kBitsInLetter;
      goes_on = rest != ((bits & kSignBit) != 0 ? -1 : 0);
      text += static_cast<char>('0' + bits + (goes_on ? kAnotherFollows : 0));
    }
  }
  return text;
}

RunLengths uncompressed(std::string_view text) {
  constexpr int kMostBits = 40;
  RunLengths lengths;
  std::int64_t number = 0;
  int shift = 0;
  for (const char letter : text) {
    const int bits = letter - '0';
    if (bits < 0 || bits >= 2 * kAnotherFollows || shift >= kMostBits) return {-1};
    number |= std::int64_t{bits % kAnotherFollows} << shift;
    shift += kBitsInLetter;
    if (bits >= kAnotherFollows) continue;
    if (bits >= kSignBit) number -= std::int64_t{1} << shift;
    lengths.push_back(number + (lengths.size() >= kFirstRelative ? lengths[lengths.size() - 2] : 0));
    if (lengths.back() < 0 || lengths.back() >> kMostBits != 0) return {-1};
    number = shift = 0;
  }
  return shift == 0 ? lengths : RunLengths{-1};
}

}  // namespace dusknet
