// How Winograd's convolution and its weight gradient cut an image into tiles, and hold them once transformed.
#if defined(DUSKNET_WINOGRAD_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DUSKNET_WINOGRAD_TILES_INL_H
#undef DUSKNET_WINOGRAD_TILES_INL_H
#else
#define DUSKNET_WINOGRAD_TILES_INL_H
#endif

#include "engine/kernels/cpu/convolution-inl.h"
#include "engine/kernels/cpu/winograd_transforms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {

constexpr int kMostTiles = 256;  // in one product

// One matrix for each of the 36 points. The odd number of cache lines between them spreads them over the cache's sets.
struct Stack {
  float* data;
  size_t row_size, point_size;

  Stack(Scratch use, size_t rows, size_t row_floats)
      : row_size(row_floats), point_size((divide_up<size_t>(rows * row_floats, kPanel) | 1) * kPanel) {
    data = scratch(use, kPoints * point_size);
  }
  float* at(int point, int row = 0) const { return data + point * point_size + row * row_size; }
  Stack from_row(int row) const {
    Stack rest = *this;
    rest.data = at(0, row);
    return rest;
  }
};

// Rows a power of two apart would share too few sets.
inline size_t padded_row(int channels) { return round_up(channels, kPanel) + (channels % 128 == 0 ? kPanel : 0); }

struct Tiling {
  int across, down, count;

  explicit Tiling(Shape output)
      : across(divide_up(output.w, kTileSide)), down(divide_up(output.h, kTileSide)), count(output.n * down * across) {}
  Cell corner(int tile) const {
    return {tile / (across * down), 0, tile / across % down * kTileSide, tile % across * kTileSide};
  }
};

// Transforms the square of `from` at `corner`, with zeros outside, into one row of `to`.
template <class Matrix>
void transform_patch(const View& from, Cell corner, const Stack& to, int row) {
  constexpr int kSide = Matrix::kIn;
  const float* cells[kSide * kSide];
  const float* nothing = zeros(from.c);
  for (int i = 0; i < kSide; ++i) {
    for (int j = 0; j < kSide; ++j) {
      const int y = corner.y + i, x = corner.x + j;
      cells[i * kSide + j] = y >= 0 && y < from.h && x >= 0 && x < from.w ? from.row(corner.n, y, x) : nothing;
    }
  }
  const size_t point_size = to.point_size;
  for (int c = 0, channels = from.c; c < channels; c += kLanes) {
    float* out = to.at(0, row) + c;
    transform<Matrix>([&](int i) { return load(cells[i] + c); },
                      [&](int, Vec value) {
                        store(value, out);
                        out += point_size;
                      });
  }
}

inline Cell shifted(Cell corner, const ConvolutionGeometry& geometry) {
  return {corner.n, 0, corner.y - geometry.y.before, corner.x - geometry.x.before};
}

// Some filters over some channels.
struct Block {
  int filter, filters, channel, channels;

  size_t panel_size() const { return static_cast<size_t>(channels) * kPanel; }
  size_t in_panels(int f, int c) const {
    return f / kPanel * panel_size() + static_cast<size_t>(c) * kPanel + f % kPanel;
  }
};

// Turns a block of filters' products into the outputs of the tiles from `first` on.
void store_tiles(const Convolve& kernel, int first, int tiles, const Stack& products, Block block);

inline Stack transform_inputs(const View& x, const ConvolutionGeometry& geometry, Tiling tiling, int first, int tiles,
                              ThreadPool& pool) {
  const Stack inputs(Scratch::inputs, tiles, padded_row(x.c));
  pool.for_ranges(tiles, 1, [&](size_t begin, size_t end) {
    for (int i = static_cast<int>(begin); i < static_cast<int>(end); ++i)
      transform_patch<InputTransform>(x, shifted(tiling.corner(std::min(first + i, tiling.count - 1)), geometry),
                                      inputs, i);
  });
  return inputs;
}

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
