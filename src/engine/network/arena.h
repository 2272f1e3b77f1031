// Lets tensors that are never alive at the same time use the same memory.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "engine/core/memory.h"
#include "engine/core/portable.h"

namespace dusknet {

// A tensor is alive from time `first` to `last`, both included. Its size includes the slack that vector loads read.
struct Lifetime {
  size_t floats = 0, offset = 0;
  int first = std::numeric_limits<int>::max(), last = std::numeric_limits<int>::min();

  void use(size_t count, int time) {
    floats = round_up(count, kSlackFloats) + kSlackFloats;
    first = std::min(first, time);
    last = std::max(last, time);
  }
};

// Joins neighbours in pairs, into blocks that cover both their memory and their times.
inline void coarsen(std::vector<Lifetime>& placed) {
  for (size_t i = 0; i < placed.size(); i += 2) {
    const Lifetime &a = placed[i], &b = placed[std::min(i + 1, placed.size() - 1)];
    const size_t end = std::max(a.offset + a.floats, b.offset + b.floats);
    placed[i / 2] = {end - a.offset, a.offset, std::min(a.first, b.first), std::max(a.last, b.last)};
  }
  placed.resize(divide_up<size_t>(placed.size(), 2));
}

// Gives each its offset, largest first into the lowest gap that is free for its whole life, and returns the floats
// needed in all. Placing the large ones first leaves only small gaps, which the small ones then fill.
inline size_t pack(std::vector<Lifetime*> lives) {
  // Each search reads all that is placed, so bounding that keeps the time linear. Published networks stay below it.
  constexpr size_t kMostPlaced = 1024;
  std::erase_if(lives, [](const Lifetime* life) { return life->floats == 0; });
  std::ranges::stable_sort(lives, std::greater(), &Lifetime::floats);
  std::vector<Lifetime> placed;  // by offset
  size_t total = 0;
  for (Lifetime* life : lives) {
    for (const Lifetime& other : placed) {
      if (other.last < life->first || other.first > life->last) continue;
      if (life->offset + life->floats <= other.offset) break;
      life->offset = std::max(life->offset, other.offset + other.floats);
    }
    placed.insert(std::ranges::upper_bound(placed, life->offset, {}, &Lifetime::offset), *life);
    if (placed.size() > kMostPlaced) coarsen(placed);
    total = std::max(total, life->offset + life->floats);
  }
  return total;
}

}  // namespace dusknet
