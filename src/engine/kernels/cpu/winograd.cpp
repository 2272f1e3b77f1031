// 3x3 convolution in tiles of 4x4 outputs, with 36 multiplications a tile where the direct way needs 144.
//
// With T tiles, C channels and F filters, each of the 36 points of a transformed tile has a matrix product of its own:
//   inputs    [36][T][C]       Bt x B, of the 6x6 patch under each tile
//   filters   [36][F/16][C][16]  G w Gt
//   products  [36][T][F]       their product, which At . A turns into the 4x4 outputs
// The three ways below differ in which of these is kept whole, and which is made a piece at a time in cache.
//
// Transformed filters are four times the size of the weights. They are made in cache on every call and never kept, so
// memory holds and streams only the weights, and training uses the same code as inference.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/cpu/winograd.cpp"
#include <hwy/foreach_target.h>

#include <numeric>

#include "engine/kernels/cpu/winograd_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {
namespace {

// Into panels, from `to` on.
void transform_filters(const Convolve& kernel, Block block, float* to, size_t point_size) {
  const FilterShape& shape = kernel.geometry.filters;
  const size_t tap_size = static_cast<size_t>(shape.channels) * kPanel;
  for (int f = 0; f < block.filters; f += kLanes) {
    const float* from = kernel.weights + shape.index(block.filter + f, 0, block.channel);
    for (int c = 0; c < block.channels; ++c, from += kPanel) {
      float* out = to + block.in_panels(f, c);
      transform<FilterTransform>([&](int tap) { return load(from + tap * tap_size); },
                                 [&](int, Vec value) {
                                   store(value, out);
                                   out += point_size;
                                 });
    }
  }
}

// products (+)= inputs * filters at every point, for the block's channels.
void multiply_points(const Stack& inputs, int tiles, const Stack& filters, size_t offset, Block block,
                     const Stack& products) {
  const float* starts[kMostTiles];
  int rows[kMostTiles];
  std::iota(rows, rows + tiles, 0);
  for (int point = 0; point < kPoints; ++point) {
    for (int tile = 0; tile < tiles; ++tile) starts[tile] = inputs.at(point, tile) + block.channel;
    const View out{{}, products.at(point), products.row_size};
    indirect_gemm({{starts, tiles, 1, block.channels},
                   filters.at(point) + offset,
                   block.panel_size(),
                   block.filters,
                   rows,
                   out,
                   block.channel > 0 ? out : View()});
  }
}

template <class Activate>
void store_tile(const Convolve& kernel, Cell corner, const float* products, size_t point_size, Block block,
                Activate activation) {
  const View y = kernel.y, residual = kernel.residual;
  const int rows = std::min(kTileSide, y.h - corner.y), columns = std::min(kTileSide, y.w - corner.x);
  for (int f = 0; f < block.filters; f += kLanes) {
    const int c = block.filter + f;
    const Affine affine(kernel.epilogue, c);
    Vec tile[kTileSide * kTileSide];
    transform<OutputTransform>([&](int point) { return load(products + point * point_size + f); },
                               [&](int i, Vec z) { tile[i] = affine(z); });
    for (int i = 0; i < rows; ++i) {
      for (int j = 0, pixel = y.pixel(corner.n, corner.y + i, corner.x); j < columns; ++j, ++pixel) {
        const Vec value = activation(tile[i * kTileSide + j]);
        store(residual ? hn::Add(value, load(residual.row(pixel) + c)) : value, y.row(pixel) + c, y.c - c);
      }
    }
  }
}

// Many tiles, few filters: all filters are transformed once, and a task takes a few tiles from input to output.
void convolve_by_tiles(const Convolve& kernel, ThreadPool& pool) {
  const Tiling tiling(kernel.y);
  const int channels = kernel.x.c, count = kernel.y.c, panels = divide_up(count, kPanel);
  const Block all{0, count, 0, channels};
  const Stack filters(Scratch::transformed, panels, all.panel_size());
  pool.for_each(panels, [&](int panel) {
    transform_filters(kernel, {panel * kPanel, std::min(kPanel, count - panel * kPanel), 0, channels},
                      filters.at(0, panel), filters.point_size);
  });
  // Filters that fit in L2 leave room for few tiles; those that stream from further out need many to hide it.
  // Transformed, 64x64 filters take 0.6 MB and 64x128 take 1.2. The counts are multiples of kTileRows.
  constexpr int kFewTilesInL2 = 12, kTilesNearL2 = 24, kTilesStreamed = 36;
  const int most = channels * count <= 64 * 64    ? kFewTilesInL2
                   : channels * count <= 64 * 128 ? kTilesNearL2
                                                  : kTilesStreamed;
  const int groups = divide_up(tiling.count, kTileRows);
  const int tasks = std::min(groups, round_up(divide_up(tiling.count, most), pool.available()));
  pool.for_each(tasks, [&](int task) {
    const int first = cut(groups, task, tasks) * kTileRows,
              tiles = std::min(cut(groups, task + 1, tasks) * kTileRows, tiling.count) - first;
    const Stack inputs = transform_inputs(kernel.x, kernel.geometry, tiling, first, tiles, pool);
    const Stack products(Scratch::products, tiles, std::min(kBlockFilters, panels * kPanel));
    for (int filter = 0; filter < count; filter += kBlockFilters) {
      const Block block{filter, std::min(kBlockFilters, count - filter), 0, channels};
      multiply_points(inputs, tiles, filters, all.in_panels(filter, 0), block, products);
      store_tiles(kernel, first, tiles, products, block);
    }
  });
}

// With very few tiles, storing the transformed filters would cost more than multiplying by them. So here they never
// leave the registers: one row of 6 points, for 4 tiles and one vector of filters.
// Their 24 sums, and the filter being transformed, fill 32 registers.
constexpr int kFewTiles = 4;
// Channels in a block. For one vector of filters, its 9 taps take 36 KB, and so stay in L1 for all 6 rows of points.
constexpr int kChannels = 64;

template <int kRow>
HWY_NOINLINE void multiply_row(const Stack& inputs, int tile, Block block, const float* weights, size_t tap_size,
                               const float* next_weights, const Stack& products) {
  Vec sums[kPatchSide][kFewTiles];
  DUSK_UNROLL for (auto& point : sums) { DUSK_UNROLL for (Vec& sum : point) sum = zero(); }
  const float* patches = inputs.at(kRow * kPatchSide, tile) + block.channel;
  for (int c = 0; c < block.channels; ++c, weights += kPanel, next_weights += kPanel) {
    // The six rows share out the fetching of the next block's weights, which come from main memory.
    for (int tap = kRow; tap < 9; tap += kPatchSide) __builtin_prefetch(next_weights + tap * tap_size, 0, 2);
    Vec half[3], points[kPatchSide];
    DUSK_UNROLL for (int x = 0; x < 3; ++x) {
      const Vec column[] = {load(weights + x * tap_size), load(weights + (x + 3) * tap_size),
                            load(weights + (x + 6) * tap_size)};
      WholeFilterTransform::apply(column, points);
      half[x] = points[kRow];
    }
    WholeFilterTransform::apply(half, points);
    DUSK_UNROLL for (int p = 0; p < kPatchSide; ++p) {
      DUSK_UNROLL for (int t = 0; t < kFewTiles; ++t) sums[p][t] =
          hn::MulAdd(splat(patches[p * inputs.point_size + t * inputs.row_size + c]), points[p], sums[p][t]);
    }
  }
  DUSK_UNROLL for (int p = 0; p < kPatchSide; ++p) {
    DUSK_UNROLL for (int t = 0; t < kFewTiles; ++t) {
      float* to = products.at(kRow * kPatchSide + p, tile + t);
      const float scale = WholeFilterTransform::kScales[kRow] * WholeFilterTransform::kScales[p];
      store(times_plus(scale, sums[p][t], block.channel > 0 ? load(to) : zero()), to);
    }
  }
}

void convolve_in_registers(const Convolve& kernel, ThreadPool& pool) {
  const Tiling tiling(kernel.y);
  const FilterShape& shape = kernel.geometry.filters;
  const int tiles = round_up(tiling.count, kFewTiles);  // the spare ones repeat the last
  const Stack inputs = transform_inputs(kernel.x, kernel.geometry, tiling, 0, tiles, pool);
  pool.for_each(divide_up(shape.count, kLanes), [&](int task) {
    const Stack products(Scratch::products, tiles, kLanes);
    Block block{task * kLanes, std::min(kLanes, shape.count - task * kLanes), 0, 0};
    for (; block.channel < shape.channels; block.channel += kChannels) {
      block.channels = std::min(kChannels, shape.channels - block.channel);
      const float* weights = kernel.weights + shape.index(block.filter, 0, block.channel);
      const bool last = block.channel + kChannels >= shape.channels;
      const float* next = kernel.weights + (last ? shape.index(std::min(block.filter + kPanel, shape.count - 1))
                                                 : shape.index(block.filter, 0, block.channel + kChannels));
      for (int tile = 0; tile < tiles; tile += kFewTiles) {
        for (const auto row :
             {multiply_row<0>, multiply_row<5>, multiply_row<1>, multiply_row<2>, multiply_row<3>, multiply_row<4>})
          row(inputs, tile, block, weights, static_cast<size_t>(shape.channels) * kPanel, next, products);
      }
    }
    store_tiles(kernel, 0, tiling.count, products, block);
  });
}

// Few tiles, many filters: all inputs are transformed once, and a task takes a few filters from weights to output.
void convolve_by_filters(const Convolve& kernel, ThreadPool& pool) {
  const Tiling tiling(kernel.y);
  // A task's filters and products, 36 x (64 + 64) x 32 floats, then take 0.6 MB of L2.
  constexpr int kRoundTiles = 64, kMostFilters = 32;
  const int rounds = divide_up(tiling.count, kRoundTiles);
  const int width = clamped(kernel.y.c / pool.available() / kPanel * kPanel, kPanel, kMostFilters);
  for (int round = 0; round < rounds; ++round) {
    const int first = cut(tiling.count, round, rounds), tiles = cut(tiling.count, round + 1, rounds) - first;
    const Stack inputs = transform_inputs(kernel.x, kernel.geometry, tiling, first, tiles, pool);
    // With more threads than blocks of filters, several transform the same block, each for some of the tiles.
    const int blocks = divide_up(kernel.y.c, width),
              parts = clamped(pool.available() / blocks, 1, divide_up(tiles, kTileRows));
    pool.for_each(blocks * parts, [&](int task) {
      const int row = cut(tiles, task % parts, parts), rows = cut(tiles, task % parts + 1, parts) - row,
                filter = task / parts * width;
      const Stack filters(Scratch::transformed, kChannels, width), products(Scratch::products, rows, width);
      Block block{filter, std::min(width, kernel.y.c - filter), 0, 0};
      for (; block.channel < kernel.x.c; block.channel += kChannels) {
        block.channels = std::min(kChannels, kernel.x.c - block.channel);
        transform_filters(kernel, block, filters.data, filters.point_size);
        multiply_points(inputs.from_row(row), rows, filters, 0, block, products);
      }
      store_tiles(kernel, first + row, rows, products, block);
    });
  }
}

}  // namespace

void store_tiles(const Convolve& kernel, int first, int tiles, const Stack& products, Block block) {
  const Tiling tiling(kernel.y);
  with_activation(kernel.epilogue.activation, [&](auto activation) {
    for (int i = 0; i < tiles; ++i)
      store_tile(kernel, tiling.corner(first + i), products.at(0, i), products.point_size, block, activation);
  });
}

void winograd(const Convolve& kernel, ThreadPool& pool) {
  const int tiles = Tiling(kernel.y).count;
  if (kRegisters >= 32 && tiles <= 2 * kFewTiles) return convolve_in_registers(kernel, pool);
  // Past two rounds of convolve_by_filters, transforming the filters only once pays, unless they take over 19 MB.
  constexpr size_t kManyTiles = 128, kMostKeptWeights = size_t{9} * 256 * 512;
  const bool many_tiles =
      static_cast<size_t>(tiles) > kManyTiles && kernel.geometry.filters.values() <= kMostKeptWeights;
  (many_tiles ? convolve_by_tiles : convolve_by_filters)(kernel, pool);
}

// dx is dy convolved with the filters turned half round, under the rest of the padding: 2 - before.
void winograd(const ConvolveBackward& kernel, ThreadPool& pool) {
  constexpr int kFlipped[] = {8, 7, 6, 5, 4, 3, 2, 1, 0};
  const ReversedFilters reversed = reverse_filters(kernel.geometry.filters, kernel.weights, kFlipped, pool);
  ConvolutionGeometry geometry{
      reversed.shape, {3, 1, 2 - kernel.geometry.y.before}, {3, 1, 2 - kernel.geometry.x.before}, {}};
  geometry.filters.height = geometry.filters.width = 3;
  const Convolve turned{.geometry = geometry,
                        .weights = reversed.weights,
                        .x = kernel.dy,
                        .y = kernel.dx,
                        .residual = kernel.dx.add ? View(kernel.dx) : View(),
                        .may_round = kernel.may_round};
  // It has no index tables, so it must not go any other way.
  if (geometry.suits_winograd(kernel.dx)) return convolve(turned, pool);
  winograd(turned, pool);
}

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
