// The weight gradient of a 3x3 convolution: summed over tiles at each of Winograd's 36 points, then transformed once.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/cpu/winograd_gradient.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/cpu/winograd_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {
namespace {

// In place, at one point.
void round_stack(const Stack& stack, int point, int tiles, int columns) {
  if constexpr (kHasInt16) {
    const float* starts[kMostRoundedPixels];
    for (int tile = 0; tile < tiles; ++tile) starts[tile] = stack.at(point, tile);
    round_columns({.starts = starts, .count = tiles, .runs = 1, .length = columns}, stack.at(point), stack.row_size);
  }
}

// sums += the block's gradient over `tiles` tiles.
void add_filter_gradient(const FilterShape& shape, const Stack& inputs, const Stack& gradients, int tiles, bool rounded,
                         Block block, float* sums) {
  auto multiply = indirect_gemm_transposed;
  if constexpr (kHasInt16) {
    if (rounded) multiply = indirect_gemm_transposed_int16;
  }
  const Stack products(Scratch::products, divide_up(block.filters, kPanel), block.panel_size());
  const float* starts[kMostTiles];
  for (int point = 0; point < kPoints; ++point) {
    for (int tile = 0; tile < tiles; ++tile) starts[tile] = inputs.at(point, tile) + block.channel;
    multiply({{starts, rounded ? divide_up(tiles, 2) : tiles, 1, block.channels},
              gradients.at(point) + block.filter,
              gradients.row_size,
              block.filters,
              products.at(point),
              block.panel_size(),
              Accumulate::overwrite});
  }
  const size_t tap_size = static_cast<size_t>(shape.channels) * kPanel, point_size = products.point_size;
  for (int f = 0; f < block.filters; f += kLanes) {
    float* to = sums + shape.index(block.filter + f, 0, block.channel);
    for (int c = 0; c < block.channels; ++c, to += kPanel) {
      const float* from = products.data + block.in_panels(f, c);
      transform<FilterGradientTransform>(
          [&](int point) { return load(from + point * point_size); },
          [&](int tap, Vec value) {
            store(hn::Add(load(to + tap * tap_size), first_lanes(value, block.filters - f)), to + tap * tap_size);
          });
    }
  }
}

}  // namespace

void winograd(const FilterGradient& kernel, ThreadPool& pool) {
  // A block's products, 36 x 48 x 64 floats, take 0.4 MB of L2. 48 is whole tiles of 6 or 8 rows.
  constexpr int kChannels = 48, kFilters = 64;
  const FilterShape& shape = kernel.geometry.filters;
  const Tiling tiling(kernel.dy);
  const int across = divide_up(shape.count, kFilters), down = divide_up(shape.channels, kChannels);
  // Threads take different weights where there are enough, and otherwise different tiles.
  const bool by_weights = across * down > 6 * pool.size();
  const int slices = by_weights ? 1 : std::min(pool.size(), divide_up(tiling.count, 16));
  // Tiles in a round: few where that keeps a thin layer in L2, and many where each round re-reads large weights.
  const bool rounded = kernel.may_round && repays_rounding_tiles(shape, kernel.dy);
  const int most = shape.channels + shape.count <= 128 && !rounded ? 32 : by_weights ? kMostRoundedPixels : 64;
  const int rounds = round_up(divide_up(tiling.count, most), slices);
  sum_slices(slices, kernel.d_weights, shape.stored(), pool, [&](int slice, float* sums) {
    for (int round = cut(rounds, slice, slices); round < cut(rounds, slice + 1, slices); ++round) {
      const int first = cut(tiling.count, round, rounds), tiles = cut(tiling.count, round + 1, rounds) - first;
      const Stack inputs = transform_inputs(kernel.x, kernel.geometry, tiling, first, tiles, pool);
      const Stack gradients(Scratch::transformed, tiles, padded_row(shape.count));
      pool.for_each(
          tiles, [&](int i) { transform_patch<GradientTransform>(kernel.dy, tiling.corner(first + i), gradients, i); });
      if (rounded)
        pool.for_each(kPoints, [&](int point) {
          round_stack(inputs, point, tiles, shape.channels);
          round_stack(gradients, point, tiles, shape.count);
        });
      pool.for_each(across * down, [&](int task) {
        const int filter = task / down * kFilters, channel = task % down * kChannels;
        const Block block{filter, std::min(kFilters, shape.count - filter), channel,
                          std::min(kChannels, shape.channels - channel)};
        add_filter_gradient(shape, inputs, gradients, tiles, rounded, block, sums);
      });
    }
  });
}

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
