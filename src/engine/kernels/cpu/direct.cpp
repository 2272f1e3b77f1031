// Direct convolution: the index tables become tables of pointers, so that no input is copied and no kernel tests a
// border.
//
// For one group with P output pixels, F filters and a depth of D = taps x channels, X is the P x D matrix of windows:
//   y  [P][F] = X W          dW [D][F] += Xt dy          dx = a convolution of dy with W reversed, one for each phase
// X is never stored. A row of it is a few runs of floats that lie in the input, and padding is a run of zeros.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/cpu/direct.cpp"
#include <hwy/foreach_target.h>

#include <numeric>

#include "engine/kernels/cpu/convolution-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {
namespace {

// Calls body(group, first filter, filters, first row, rows) over a product of `rows` rows, in pieces that suit caches
// and threads.
template <class Body>
void for_pieces(int rows, const FilterShape& filters, int depth, ThreadPool& pool, const Body& body) {
  constexpr int kCachedWeights = 64 << 10, kCachedInputs = 48 << 10;  // floats; together half of a 1 MB L2
  const int blocks = divide_up(filters.per_group(), kBlockFilters);
  const double work = static_cast<double>(rows) * depth * filters.count;
  // A task must outlast the microsecond that handing it out takes, and eight for each thread even out their speeds.
  constexpr double kLeastTaskWork = 2e5, kTasksPerThread = 8;
  // Fewer rows would reload the weights too often, and more would push the table of pointers out of L1.
  constexpr int kLeastRows = 24, kMostRows = 192;
  const int wanted = static_cast<int>(
      clamped(work / kLeastTaskWork, 1.0, pool.available() == 1 ? 1.0 : kTasksPerThread * pool.size()));
  // A piece takes as many filters as stay in L2 while it is repeated for the next rows.
  int parts = divide_up(blocks, std::max(1, kCachedWeights / kBlockFilters / depth));
  int height = clamped(kCachedInputs / depth, kLeastRows, kMostRows);
  height = std::min(height, std::max(kLeastRows, divide_up(rows, divide_up(wanted, parts * filters.groups))));
  height = round_up(height, kTileRows);
  const int bands = divide_up(rows, height);
  parts = clamped(wanted / (bands * filters.groups), parts, blocks);
  pool.for_each(filters.groups * parts * bands, [&](int task) {
    const int band = task % bands, part = task / bands % parts, first = cut(blocks, part, parts) * kBlockFilters;
    const int end = std::min(cut(blocks, part + 1, parts) * kBlockFilters, filters.per_group());
    body(task / bands / parts, first, end - first, band * height, std::min(height, rows - band * height));
  });
}

// The product with rounded filters, `words`, in place of its own. It fetches `next` meanwhile.
void round_and_multiply(GemmArgs gemm, const Int16Filters& layout, const float* words, std::span<const float> next) {
  if constexpr (kHasInt16) {
    const int count = gemm.rows.count;
    const size_t stride = rounded_row_size(layout.pairs());
    float* rounded = scratch(Scratch::inputs, count * stride);
    round_rows(gemm.rows, rounded, stride);
    const float** starts = scratch<const float*>(Scratch::row_pointers, count);
    for (int i = 0; i < count; ++i) starts[i] = rounded + i * stride;
    gemm.rows = {.starts = starts, .count = count, .runs = 1, .length = layout.pairs()};
    gemm.weights = words;
    gemm.panel_size = layout.panel_size();
    indirect_gemm_int16(gemm, next);
  }
}

// Input positions that are equal modulo the stride are read by the same taps, and so share a matrix product.
struct Phase {
  const Axis& axis;
  int start;

  bool reads(int tap) const { return (start + axis.before - tap * axis.dilation) % axis.stride == 0; }
  int positions(int inputs) const { return divide_up(inputs - start, axis.stride); }
};

// The output that reads input `position` through `tap`, or -1.
int reader(const AxisIndex& index, int position, int tap) {
  for (int i = index.first_reader[position]; i < index.first_reader[position + 1]; ++i) {
    const int entry = index.readers[i] - tap;
    if (entry % index.taps == 0) return entry / index.taps;
  }
  return -1;
}

// The cells of dx in one phase. Its rows are those cells, and its runs are the pixels of dy that reach them by `taps`.
void backward_phase(const ConvolveBackward& kernel, Phase down, Phase across, std::span<const int> taps,
                    ThreadPool& pool) {
  const Sink& dx = kernel.dx;
  const ReversedFilters reversed = reverse_filters(kernel.geometry.filters, kernel.weights, taps, pool);
  const FilterShape& shape = reversed.shape;
  const int window = kernel.geometry.x.size;
  const int height = down.positions(dx.h), width = across.positions(dx.w), runs = static_cast<int>(taps.size());
  int* columns = scratch<int>(Scratch::inputs, taps.size() * width);
  for (int i = 0; i < runs * width; ++i) {
    columns[i] =
        reader(kernel.geometry.index.x, across.start + i % width * across.axis.stride, taps[i / width] % window);
  }
  const Int16Filters layout{.shape = shape, .winograd = false};
  const float* words = nullptr;
  if constexpr (kHasInt16) {
    if (kernel.may_round && repays_rounding(shape, dx.n * height * width))
      words = rounded_filters(layout, reversed.weights, pool);
  }
  for_pieces(dx.n * height * width, shape, words != nullptr ? layout.pairs() : std::max(1, shape.depth()), pool,
             [&](int group, int channel, int channels, int first, int count) {
               const float** starts = scratch<const float*>(Scratch::row_pointers, taps.size() * count);
               int* pixels = scratch<int>(Scratch::indices, count);
               const float* nothing = zeros(shape.channels);
               const View dy = from_channel(kernel.dy, group * shape.channels);
               for (int done = 0; done < count;) {
                 const int n = (first + done) / (width * height),
                           y = down.start + (first + done) / width % height * down.axis.stride;
                 const int left = (first + done) % width, stretch = std::min(count - done, width - left);
                 for (int i = 0; i < stretch; ++i)
                   pixels[done + i] = dx.pixel(n, y, across.start + (left + i) * across.axis.stride);
                 for (int run = 0; run < runs; ++run) {
                   const int row = reader(kernel.geometry.index.y, y, taps[run] / window);
                   for (int i = 0; i < stretch; ++i) {
                     const int column = columns[run * width + left + i];
                     starts[run * count + done + i] = (row | column) < 0 ? nothing : dy.row(n, row, column);
                   }
                 }
                 done += stretch;
               }
               channel += group * shape.per_group();
               const View out = from_channel(dx, channel);
               const GemmArgs gemm{.rows = {starts, count, runs, shape.channels},
                                   .weights = reversed.weights + shape.index(channel),
                                   .panel_size = shape.panel_size(),
                                   .filters = channels,
                                   .pixels = pixels,
                                   .out = out,
                                   .residual = dx.add ? out : View()};
               if (words == nullptr) return indirect_gemm(gemm);
               round_and_multiply(gemm, layout, words + layout.index(channel), {});
             });
}

// [channel][kPanel] becomes [filter][kPanel]. Lanes past the last channel repeat it; their results are never stored.
void transpose_block(const float* from, ptrdiff_t channels, ptrdiff_t filters, float* to) {
  for (ptrdiff_t f = 0; f < filters; f += kLanes) {
    for (ptrdiff_t c = 0; c < kPanel; c += kLanes) {
      Vec square[kLanes];
      DUSK_UNROLL for (int i = 0; i < kLanes; ++i) square[i] = load(from + std::min(c + i, channels - 1) * kPanel + f);
      transpose_square(square);
      DUSK_UNROLL for (int i = 0; i < kLanes; ++i) {
        if (f + i < filters) store(square[i], to + (f + i) * kPanel + c);
      }
    }
  }
}

}  // namespace

Rows window_rows(const ConvolutionGeometry& geometry, const View& x, Shape output, int group, int first, int count) {
  const FilterShape& filters = geometry.filters;
  const AxisIndex down = geometry.index.y, across = geometry.index.x;
  // With few channels, a run is a whole row of the window, and those that cross a border are pieced together.
  const bool whole_rows = x.dense() && filters.groups == 1 && geometry.x.dilation == 1 && filters.channels < kPanel;
  const int span = whole_rows ? filters.width : 1, runs = filters.taps() / span, length = span * filters.channels;
  const float** starts = scratch<const float*>(Scratch::row_pointers, static_cast<size_t>(runs) * count);
  float* patch = scratch(Scratch::border_windows, span > 1 ? static_cast<size_t>(count) * filters.depth() : 0);
  const float* nothing = zeros(length);
  const float* channels = x.data + static_cast<size_t>(group) * filters.channels;

  if (geometry.pointwise()) {
    const float* pixel = channels + first * x.stride;
    for (int i = 0; i < count; ++i, pixel += x.stride) starts[i] = pixel;
    return {starts, count, runs, length};
  }
  for (int done = 0; done < count;) {
    const int pixel = first + done, n = pixel / (output.w * output.h), y = pixel / output.w % output.h,
              left = pixel % output.w;
    const int stretch = std::min(count - done, output.w - left);
    for (int run = 0; run < runs; ++run) {
      const float** to = starts + static_cast<size_t>(run) * count + done;
      const int row = down.source(y, run * span / filters.width), tap = run * span % filters.width;
      if (row < 0) {
        std::fill_n(to, stretch, nothing);
        continue;
      }
      const float* line = channels + x.pixel(n, row, 0) * x.stride;
      const int* sources = across.sources + static_cast<size_t>(left) * across.taps + tap;
      for (int i = 0; i < stretch; ++i, sources += across.taps) {
        if ((sources[0] | sources[span - 1]) >= 0) {  // neither end is padding
          to[i] = line + sources[0] * x.stride;
        } else if (span == 1) {
          to[i] = nothing;
        } else {
          to[i] = patch;
          for (int t = 0; t < span; ++t)
            patch = std::copy_n(sources[t] < 0 ? nothing : line + sources[t] * x.stride, filters.channels, patch);
        }
      }
    }
    done += stretch;
  }
  return {starts, count, runs, length};
}

ReversedFilters reverse_filters(const FilterShape& filters, const float* weights, std::span<const int> taps,
                                ThreadPool& pool) {
  const FilterShape shape{filters.channels * filters.groups, filters.groups, filters.per_group(), 1,
                          static_cast<int>(taps.size())};
  float* reversed = scratch(Scratch::reversed_filters, shape.stored());
  const int panels = divide_up(filters.channels, kPanel);
  pool.for_ranges(static_cast<size_t>(filters.groups) * panels, divide_up(1024, std::max(1, shape.depth())),
                  [&](size_t begin, size_t end) {
                    for (int panel = static_cast<int>(begin); panel < static_cast<int>(end); ++panel) {
                      const int group = panel / panels, channel = panel % panels * kPanel,
                                count = std::min(kPanel, filters.channels - channel);
                      float* to = reversed + panel * shape.panel_size();
                      for (const int tap : taps) {
                        for (int block = 0; block < filters.per_group(); block += kPanel) {
                          const float* from =
                              weights + filters.index(group * filters.per_group() + block, tap, channel);
                          const int width = std::min(kPanel, filters.per_group() - block);
                          transpose_block(from, count, width, to);
                          to += ptrdiff_t{width} * kPanel;
                        }
                      }
                    }
                  });
  return {shape, reversed};
}

void direct(const Convolve& kernel, ThreadPool& pool) {
  const FilterShape& filters = kernel.geometry.filters;
  for_pieces(kernel.y.pixels(), filters, filters.depth(), pool,
             [&](int group, int filter, int width, int first, int count) {
               int* pixels = scratch<int>(Scratch::indices, count);
               std::iota(pixels, pixels + count, first);
               filter += group * filters.per_group();
               indirect_gemm({window_rows(kernel.geometry, kernel.x, kernel.y, group, first, count),
                              kernel.weights + filters.index(filter), filters.panel_size(), width, pixels,
                              from_channel(kernel.y, filter), from_channel(kernel.residual, filter),
                              from_channel(kernel.epilogue, filter)});
             });
}

#if DUSK_HAS_INT16
void direct(const ConvolveInt16& int16, ThreadPool& pool) {
  const Convolve& kernel = int16.convolve;
  const Int16Filters& layout = int16.layout;
  const auto piece = [&](int, int filter, int width, int first, int count) {
    int* pixels = scratch<int>(Scratch::indices, count);
    std::iota(pixels, pixels + count, first);
    // About where the next band's windows lie. Rounding does too little work to hide a wait for them.
    const View& x = kernel.x;
    const auto input_pixel = [&](int row) {
      return cut(x.pixels(), std::min(row, kernel.y.pixels()), kernel.y.pixels());
    };
    const std::span<const float> next(x.row(input_pixel(first + count)), x.row(input_pixel(first + 2 * count)));
    round_and_multiply({.rows = window_rows(kernel.geometry, kernel.x, kernel.y, 0, first, count),
                        .filters = width,
                        .pixels = pixels,
                        .out = from_channel(kernel.y, filter),
                        .residual = from_channel(kernel.residual, filter),
                        .epilogue = from_channel(kernel.epilogue, filter)},
                       layout, kernel.weights + layout.index(filter), x.dense() ? next : next.first(0));
  };
  for_pieces(kernel.y.pixels(), layout.shape, layout.pairs(), pool, piece);
}
#endif

void direct(const ConvolveBackward& kernel, ThreadPool& pool) {
  const ConvolutionGeometry& geometry = kernel.geometry;
  const int rows = std::min(geometry.y.stride, kernel.dx.h), columns = std::min(geometry.x.stride, kernel.dx.w);
  int* taps = scratch<int>(Scratch::reversed_filters, geometry.filters.taps());
  for (int phase = 0; phase < rows * columns; ++phase) {
    const Phase down{geometry.y, phase / columns}, across{geometry.x, phase % columns};
    size_t count = 0;
    for (int tap = 0; tap < geometry.filters.taps(); ++tap) {
      if (down.reads(tap / geometry.x.size) && across.reads(tap % geometry.x.size)) taps[count++] = tap;
    }
    backward_phase(kernel, down, across, {taps, count}, pool);
  }
}

void direct(const FilterGradient& kernel, ThreadPool& pool) {
  constexpr int kBand = 96;     // pixels whose gradients stay in L1 while the windows pass
  constexpr int kFilters = 64;  // that share one reading of a band's windows
  const FilterShape& filters = kernel.geometry.filters;
  const int blocks = divide_up(filters.per_group(), kFilters), bands = divide_up(kernel.dy.pixels(), kBand);
  // Threads take different filters where there are enough, and otherwise different pixels.
  const int slices = blocks * filters.groups >= 2 * pool.size() ? 1 : std::min(bands, pool.size());
  sum_slices(slices, kernel.d_weights, filters.stored(), pool, [&](int slice, float* sums) {
    pool.for_each(blocks * filters.groups, [&](int task) {
      const int group = task / blocks, first = task % blocks * kFilters, filter = group * filters.per_group() + first;
      const int width = std::min(kFilters, filters.per_group() - first);
      const size_t stride = (divide_up<size_t>(width, kPanel) | 1) * kPanel;  // odd, to spread over the sets
      float* gradients = scratch(Scratch::products, kBand * stride);
      for (int band = cut(bands, slice, slices); band < cut(bands, slice + 1, slices); ++band) {
        const int count = std::min(kBand, kernel.dy.pixels() - band * kBand);
        for (int i = 0; i < count; ++i) {
          const float* from = kernel.dy.row(band * kBand + i) + filter;
          for (int f = 0; f < width; f += kLanes)
            store(first_lanes(load(from + f), width - f), gradients + i * stride + f);
        }
        indirect_gemm_transposed({window_rows(kernel.geometry, kernel.x, kernel.dy, group, band * kBand, count),
                                  gradients, stride, width, sums + filters.index(filter), filters.panel_size(),
                                  Accumulate::add});
      }
    });
  });
}

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
