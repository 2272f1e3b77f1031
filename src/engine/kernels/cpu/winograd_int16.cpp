// Winograd's convolution with int16 products. Tiles are transformed in float and then rounded, with a scale for each
// point. The filters come transformed and rounded, and stream from memory in the order in which they lie.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/cpu/winograd_int16.cpp"
#include <hwy/foreach_target.h>

#include <numeric>

#include "engine/kernels/cpu/winograd_tiles-inl.h"

#if DUSK_HAS_INT16
HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {
namespace {

// Tile number `tile` becomes row `row` of `rounded`.
void round_tile(const Convolve& kernel, int tile, const Stack& rounded, int row) {
  const Stack patch(Scratch::transformed, 1, round_up(kernel.x.c, kPanel));
  transform_patch<InputTransform>(kernel.x, shifted(Tiling(kernel.y).corner(tile), kernel.geometry), patch, 0);
  const float* starts[kPoints];
  for (int point = 0; point < kPoints; ++point) starts[point] = patch.at(point);
  round_rows({starts, kPoints, 1, kernel.x.c}, rounded.at(0, row), rounded.point_size);
}

// The tiles from `first` on, which are the rows of `rounded` from `row` on, with one block of filters.
void finish_tiles(const ConvolveInt16& kernel, const Stack& rounded, int row, int first, int tiles, int filter) {
  const Int16Filters& layout = kernel.layout;
  const Block block{filter, std::min(Int16Filters::kBlock, layout.shape.count - filter), 0, 0};
  const Stack products(Scratch::products, tiles, round_up(block.filters, kPanel));
  const float* starts[kMostTiles];
  int rows[kMostTiles];
  std::iota(rows, rows + tiles, 0);
  const size_t point_size = layout.panel_size() * divide_up(block.filters, kPanel);
  const float* filters = kernel.convolve.weights + layout.index(filter);
  for (int point = 0; point < kPoints; ++point, filters += point_size) {
    for (int tile = 0; tile < tiles; ++tile) starts[tile] = rounded.at(point, row + tile);
    indirect_gemm_int16({{starts, tiles, 1, layout.pairs()},
                         filters,
                         layout.panel_size(),
                         block.filters,
                         rows,
                         {{}, products.at(point), products.row_size}},
                        {filters + point_size, point_size});
  }
  store_tiles(kernel.convolve, first, tiles, products, block);
}

}  // namespace

void winograd(const ConvolveInt16& kernel, ThreadPool& pool) {
  const int count = Tiling(kernel.convolve.y).count,
            blocks = divide_up(kernel.layout.shape.count, Int16Filters::kBlock);
  const size_t row_size = rounded_row_size(kernel.layout.pairs());
  // Filters that stay in L2 need few tiles at a time. Those that stream need many, to be worth fetching.
  constexpr size_t kCachedWords = 160 << 10;
  constexpr int kFew = 12, kStreamed = 36, kMany = 128, kRound = 100;
  const bool cached = kernel.layout.words() <= kCachedWords;
  // Whole groups of the product's rows.
  const auto start = [](int tiles, int part, int parts) {
    return std::min(cut(divide_up(tiles, kTileRows), part, parts) * kTileRows, tiles);
  };
  // A task takes some tiles from input to output.
  if (cached || count > kMany) {
    const int parts =
        std::min(divide_up(count, kTileRows), round_up(divide_up(count, cached ? kFew : kStreamed), pool.size()));
    if (parts >= pool.size() || blocks == 1)
      return pool.for_each(parts, [&](int part) {
        const int first = start(count, part, parts), tiles = start(count, part + 1, parts) - first;
        const Stack rounded(Scratch::inputs, tiles, row_size);
        for (int i = 0; i < tiles; ++i) round_tile(kernel.convolve, first + i, rounded, i);
        for (int block = 0; block < blocks; ++block)
          finish_tiles(kernel, rounded, 0, first, tiles, block * Int16Filters::kBlock);
      });
  }
  // Or else all round the tiles together, and then a task takes a block of filters.
  const int rounds = divide_up(count, std::max(kRound, std::min(kTileRows * pool.size(), kMostTiles)));
  for (int round = 0; round < rounds; ++round) {
    const int first = cut(count, round, rounds), tiles = cut(count, round + 1, rounds) - first;
    const Stack rounded(Scratch::inputs, tiles, row_size);
    pool.for_each(tiles, [&](int i) { round_tile(kernel.convolve, first + i, rounded, i); });
    const int parts = std::min(divide_up(tiles, kTileRows), divide_up(pool.size(), blocks));
    pool.for_each(blocks * parts, [&](int task) {
      const int row = start(tiles, task % parts, parts);
      finish_tiles(kernel, rounded, row, first + row, start(tiles, task % parts + 1, parts) - row,
                   task / parts * Int16Filters::kBlock);
    });
  }
}

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
