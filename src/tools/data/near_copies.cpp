#include "tools/data/near_copies.h"

#include <cmath>
#include <numeric>

#include "tools/vision/resample.h"

namespace dusknet {
namespace {

constexpr int kBlocks = 8, kColours = 3;

// What a thumbnail is sorted by, and its variance times its length.
struct Profile {
  std::array<int, 3> keys{};  // its brightness, and how that leans to the right and to the bottom
  float energy = 0;
};

Profile profile_of(const std::vector<std::uint8_t>& thumbnail) {
  Profile profile;
  std::array<float, kColours> sums{};
  for (int i = 0; i < std::ssize(thumbnail); ++i) {
    const int value = thumbnail[i], block = i / kColours;
    profile.keys[0] += value;
    profile.keys[1] += value * (2 * (block % kBlocks) + 1 - kBlocks);
    profile.keys[2] += value * (2 * (block / kBlocks) + 1 - kBlocks);
    profile.energy += static_cast<float>(value * value);
    sums[i % kColours] += static_cast<float>(value);
  }
  for (const float sum : sums) profile.energy -= sum * sum / (kBlocks * kBlocks);
  return profile;
}

int squared_distance(const std::vector<std::uint8_t>& a, const std::vector<std::uint8_t>& b) {
  int sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

}  // namespace

std::vector<std::uint8_t> thumbnail_of(const Bitmap& image) {
  constexpr int kSamples = 8, kSide = kBlocks * kSamples;  // along a block, and along the picture
  std::vector<float> values(size_t{kSide} * kSide * image.channels), sums(kThumbnailBytes);
  const View samples = dense_view({.n = 1, .c = image.channels, .h = kSide, .w = kSide}, values.data());
  fit_image(image, {.interpolation = Interpolation::linear}, samples);
  for (int pixel = 0; pixel < kSide * kSide; ++pixel) {
    const int block = pixel / kSide / kSamples * kBlocks + pixel % kSide / kSamples;
    for (int c = 0; c < kColours; ++c)
      sums[block * kColours + c] += samples.row(pixel)[image.channels < kColours ? 0 : c];
  }
  std::vector<std::uint8_t> thumbnail(sums.size());
  for (size_t i = 0; i < sums.size(); ++i)
    thumbnail[i] = static_cast<std::uint8_t>(std::lround(sums[i] * 255 / (kSamples * kSamples)));
  return thumbnail;
}

void for_near_copies(const std::vector<const Example*>& examples, float tolerance,
                     const std::function<void(int, int)>& visit) {
  constexpr int kNeighbours = 100;
  std::map<std::uint64_t, int> first_with_content;
  std::vector<Profile> profiles;
  std::vector<int> order;  // at first that of the files, in which a video's frames follow each other
  for (int i = 0; i < std::ssize(examples); ++i) {
    profiles.push_back(profile_of(examples[i]->thumbnail));
    const auto [first, is_new] = first_with_content.try_emplace(examples[i]->content, i);
    if (!is_new) visit(first->second, i);
    if (is_new && !examples[i]->thumbnail.empty()) order.push_back(i);
  }
  for (size_t key = 0; tolerance > 0; ++key) {
    for (int at = 0; at < std::ssize(order); ++at) {
      for (int before = std::max(at - kNeighbours, 0); before < at; ++before) {
        const int a = order[before], b = order[at];
        const auto distance = static_cast<float>(squared_distance(examples[a]->thumbnail, examples[b]->thumbnail));
        if (distance <= tolerance * std::min(profiles[a].energy, profiles[b].energy)) visit(a, b);
      }
    }
    if (key == Profile().keys.size()) break;
    std::ranges::stable_sort(order, {}, [&](int i) { return profiles[i].keys[key]; });
  }
}

}  // namespace dusknet
