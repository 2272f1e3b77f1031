// What a frozen body gave for each picture, so that it runs once however often the layers after it are trained or
// scored.
#pragma once

#include <memory>
#include <unordered_map>

#include "engine/network/runner.h"

namespace dusknet {

// For one thread. A picture's outputs are the same whether or not they were kept, so the limit changes only the speed.
class KeptOutputs {
 public:
  static constexpr size_t kMostBytes = size_t{448} << 20;

  // One layer's output for one picture, in 16 bits: value = scale * level.
  struct Rounded {
    float scale;
    std::vector<std::int16_t> levels;
  };
  using OfPicture = std::shared_ptr<const std::vector<Rounded>>;

  // The blueprint has kept_views. Its frozen parameters must stay as they are.
  explicit KeptOutputs(Parameters& parameters);

  // Of one picture at that size.
  static size_t bytes_for(const Blueprint& blueprint, Shape picture);

  // Pictures are known by their pixels.
  OfPicture of(Shape shape, std::span<const float> pixels);
  bool is_full() const { return bytes_ >= most_bytes_; }

  // Sets the given layers of a runner that has been resized for these pictures.
  void give(std::span<const OfPicture> pictures, Runner& head);

 private:
  std::vector<int> layers_;
  Runner body_;
  std::unordered_map<size_t, OfPicture> kept_;
  size_t bytes_ = 0, most_bytes_;
  std::vector<float> values_;
};

}  // namespace dusknet
