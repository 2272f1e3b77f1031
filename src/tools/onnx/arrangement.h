// Where the values of a reshaped, transposed or sliced map lie in the layer that it came from. The importer follows
// such nodes with this alone, and so they cost no layer.
#pragma once

#include "engine/core/tensor.h"
#include "tools/onnx/evaluate.h"

namespace dusknet {

// The values in order are nested loops, one for each run, over the layer's values with channels first. A reshape
// changes nothing here. Methods throw where the result is no such nest.
class Arrangement {
 public:
  struct Run {
    std::int64_t length, step;
    bool operator==(const Run&) const = default;
  };
  using Runs = std::vector<Run>;

  Arrangement(const Runs& runs, std::int64_t first = 0);
  static Arrangement channels_first(Shape layer);
  static Arrangement channels_last(Shape layer);

  // The runs of each axis, for a tensor of those sides.
  std::vector<Runs> by_axis(const Integers& sides) const;
  Arrangement transposed(const Integers& sides, const Integers& order) const;
  Arrangement sliced(const Integers& sides, size_t axis, SliceRange range) const;

  // Whether it has all the layer's values, and that axis is their channels.
  bool has_channels_along(size_t axis, const Integers& sides, Shape layer) const;
  // As an ordinary map, the layer's channels that it holds.
  std::vector<std::int64_t> channels(const Integers& sides, Shape layer) const;

  std::int64_t first() const { return first_; }
  bool operator==(const Arrangement&) const = default;

 private:
  Runs runs_;  // as few as can be, so that equal arrangements compare equal
  std::int64_t first_;
};

}  // namespace dusknet
