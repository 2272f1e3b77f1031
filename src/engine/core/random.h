// Random numbers as a pure function of (seed, step, sample, purpose), so that no thread or restart can change them.
#pragma once

#include <cstdint>

#include "engine/core/portable.h"

namespace dusknet {

// Checkpoints continue exactly only while these keep their numbers.
enum class Purpose { weights, shuffle, augment, layer, scale, anchors, synthetic, holdout };

class Random {
 public:
  DUSK_PORTABLE Random(std::uint64_t seed, std::uint64_t step, std::uint64_t sample, Purpose purpose)
      : key_(mix(mix(mix(mix(seed) + step) + sample) + static_cast<std::uint64_t>(purpose))) {}

  // An independent stream for one part of the purpose, such as a layer.
  DUSK_PORTABLE Random branch(std::uint64_t part) const { return Random(mix(key_ ^ mix(part))); }

  // Draw number `index`, in [0, 1).
  DUSK_PORTABLE float at(std::uint64_t index) const {
    return static_cast<float>(static_cast<int>(bits(index) >> 40)) * 0x1p-24F;
  }

  DUSK_PORTABLE float uniform(float low, float high) { return low + (high - low) * at(drawn_++); }
  // In [0, bound).
  DUSK_PORTABLE int below(int bound) { return static_cast<int>(((bits(drawn_++) >> 32) * bound) >> 32); }
  DUSK_PORTABLE bool coin() { return below(2) == 1; }
  // Uniform between 1 and `most`, inverted half of the time.
  DUSK_PORTABLE float factor(float most) {
    const float value = uniform(1, most);
    return coin() ? value : 1 / value;
  }

 private:
  static constexpr std::uint64_t kGolden = 0x9E3779B97F4A7C15;

  DUSK_PORTABLE explicit Random(std::uint64_t key) : key_(key) {}
  DUSK_PORTABLE std::uint64_t bits(std::uint64_t index) const { return mix(key_ + index * kGolden); }

  // SplitMix64's output function.
  DUSK_PORTABLE static std::uint64_t mix(std::uint64_t z) {
    z += kGolden;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
  }

  std::uint64_t key_, drawn_ = 0;
};

}  // namespace dusknet
