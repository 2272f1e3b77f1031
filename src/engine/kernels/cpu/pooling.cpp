// Pooling, padding and upsampling with vectors along channels. Windows that span channels take the portable kernels.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/cpu/pooling.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {
namespace {

using IntVec = hn::Vec<Ints>;

constexpr int kBandRows = 8;  // read side by side; the prefetcher loses track of many more

// The real cells under a pooling window, which are consecutive.
struct Run {
  int first, count;
};

Run real_run(const AxisIndex& index, int output) {
  int tap = 0, end = index.taps;
  while (tap < end && index.source(output, tap) < 0) ++tap;
  while (tap < end && index.source(output, end - 1) < 0) --end;
  return {tap < end ? index.source(output, tap) : 0, end - tap};
}

// Calls body(sample, row) for every row of `shape`; `work` is the floats touched for each.
template <class Body>
void for_rows(Shape shape, size_t work, ThreadPool& pool, const Body& body) {
  pool.for_ranges(static_cast<size_t>(shape.n) * shape.h, divide_up<size_t>(16384, work),
                  [&](size_t begin, size_t end) {
                    for (size_t row = begin; row < end; ++row)
                      body(static_cast<int>(row / shape.h), static_cast<int>(row % shape.h));
                  });
}

// Each column's maximum over the rows `down`, and its position in the plane. Both results are [x.w][width].
template <bool kKeepWinners>
HWY_INLINE void column_maxima(const Volume<const float>& x, int n, Run down, size_t width, float* tops, int* places) {
  const int end = down.first + down.count;
  for (int band = down.first; band < end; band += kBandRows) {
    const float* corner = &x[Cell{n, 0, band, 0}];
    const bool fresh = band == down.first;
    const int rows = std::min(kBandRows, end - band);
    for (int column = 0; column < x.w; ++column) {
      for (int c = 0; c < x.c; c += kLanes) {
        const float* cell = corner + column * x.x_step + c;
        const size_t top = column * width + c;
        Vec best = load(fresh ? cell : tops + top);
        IntVec place = fresh || !kKeepWinners ? hn::Set(Ints(), band * x.w + column) : hn::LoadU(Ints(), places + top);
        for (int i = fresh ? 1 : 0; i < rows; ++i) {
          const Vec value = load(cell + i * x.y_step);
          const auto wins = hn::Or(hn::Gt(value, best), hn::IsNaN(value));
          best = hn::IfThenElse(wins, value, best);
          if (kKeepWinners)
            place = hn::IfThenElse(hn::RebindMask(Ints(), wins), hn::Set(Ints(), (band + i) * x.w + column), place);
        }
        store(best, tops + top);
        if (kKeepWinners) store(place, places + top);
      }
    }
  }
}

// The maximum is separable: first down each column of the input row, then across. Among equal values the lowest
// position must win, and among NaNs the highest.
template <bool kKeepWinners>
void max_pool_row(const MaxPool<float>& kernel, int n, int row) {
  const Volume<const float> x = kernel.x;
  const size_t width = round_up(x.c, kLanes);
  float* tops = scratch(Scratch::inputs, x.w * width);
  int* places = scratch<int>(Scratch::indices, kKeepWinners ? x.w * width : 0);
  column_maxima<kKeepWinners>(x, n, real_run(kernel.index.y, row), width, tops, places);
  const IntVec lane_planes = hn::Mul(hn::Iota(Ints(), 0), hn::Set(Ints(), x.h * x.w));
  for (Cell at{n, 0, row, 0}; at.x < kernel.y.w; ++at.x) {
    const Run across = real_run(kernel.index.x, at.x);
    float* out = &kernel.y[at];
    int* winners = kKeepWinners ? &kernel.winners[at] : nullptr;
    for (int c = 0; c < x.c; c += kLanes) {
      const size_t first = across.first * width + c;
      Vec best = load(tops + first);
      IntVec place = kKeepWinners ? hn::LoadU(Ints(), places + first) : lane_planes;
      for (int i = 1; i < across.count; ++i) {
        const Vec value = load(tops + first + i * width);
        auto wins = hn::Or(hn::Gt(value, best), hn::IsNaN(value));
        if (kKeepWinners) {
          const IntVec other = hn::LoadU(Ints(), places + first + i * width);
          const auto earlier = hn::RebindMask(Floats(), hn::Lt(other, place));
          wins = hn::AndNot(hn::And(earlier, hn::IsNaN(best)), hn::Or(wins, hn::And(earlier, hn::Eq(value, best))));
          place = hn::IfThenElse(hn::RebindMask(Ints(), wins), other, place);
        }
        best = hn::IfThenElse(wins, value, best);
      }
      store(best, out + c, x.c - c);
      if (kKeepWinners)
        store(hn::Add(hn::Add(place, lane_planes), hn::Set(Ints(), c * x.h * x.w)), winners + c, x.c - c);
    }
  }
}

}  // namespace

void max_pool_rows(const MaxPool<float>& kernel, ThreadPool& pool) {
  for_rows(kernel.y, kernel.x.y_step * kernel.index.y.taps, pool, [&](int n, int row) {
    (kernel.winners.data != nullptr ? max_pool_row<true> : max_pool_row<false>)(kernel, n, row);
  });
}

// Scatters, which costs the same for any window. A task owns some channels of one image, so no two meet.
void max_pool_scatter(const MaxPoolBackward<float>& kernel, ThreadPool& pool) {
  const int block = round_up(divide_up(kernel.dx.c, divide_up(2 * pool.size(), kernel.dx.n)), kPanel);
  const int blocks = divide_up(kernel.dx.c, block);
  pool.for_each(kernel.dx.n * blocks, [&](int task) {
    const Volume<float> dx = kernel.dx;
    const int n = task / blocks, first = task % blocks * block, count = std::min(block, dx.c - first),
              plane = dx.h * dx.w;
    float* image = &dx[Cell{n, first, 0, 0}];
    int cleared = kernel.add ? plane : 0;
    const auto clear_before = [&](int row) {  // just ahead of the additions, which then find their cells in cache
      for (; cleared < row * dx.w; ++cleared) {
        for (int c = 0; c < count; c += kLanes) store(zero(), image + cleared * dx.x_step + c, count - c);
      }
    };
    for (Cell at{n, first, 0, 0}; at.y < kernel.dy.h; ++at.y) {
      const Run down = real_run(kernel.index.y, at.y);
      clear_before(down.first + down.count);
      for (at.x = 0; at.x < kernel.dy.w; ++at.x) {
        const float* gradient = &kernel.dy[at];
        const int* winners = &kernel.winners[at];
        for (int c = 0; c < count; ++c) image[(winners[c] - (first + c) * plane) * dx.x_step + c] += gradient[c];
      }
    }
    clear_before(dx.h);
  });
}

void window_average(const WindowAverage<float>& kernel, ThreadPool& pool) {
  const WindowIndex& index = kernel.index;
  for_rows(kernel.y, kernel.y.y_step * index.y.taps * index.x.taps, pool, [&](int n, int row) {
    const Volume<const float> x = kernel.x;
    const size_t width = round_up(x.c, kLanes);
    const Run down = real_run(index.y, row);
    // Separable too: columns are summed once, and every window across uses them.
    const float* columns = &x[Cell{n, 0, down.first, 0}];
    const size_t step = down.count > 1 ? width : x.x_step;
    if (down.count > 1) {
      float* sums = scratch(Scratch::inputs, x.w * width);
      for (int i = 0; i < down.count; ++i) {
        for (int column = 0; column < x.w; ++column) {
          const float* cell = columns + i * x.y_step + column * x.x_step;
          float* sum = sums + column * width;
          for (int c = 0; c < x.c; c += kLanes)
            store(i == 0 ? load(cell + c) : hn::Add(load(cell + c), load(sum + c)), sum + c);
        }
      }
      columns = sums;
    }
    for (Cell at{n, 0, row, 0}; at.x < kernel.y.w; ++at.x) {
      const Run across = real_run(index.x, at.x);
      const bool empty = down.count == 0 || across.count == 0;
      const Vec scale = splat(kernel.scale / divisor<float>(index, at));
      float* out = &kernel.y[at];
      for (int c = 0; c < x.c; c += kLanes) {
        Vec sum = zero();
        for (int i = 0; i < across.count; ++i) sum = hn::Add(sum, load(columns + (across.first + i) * step + c));
        store(empty ? splat(kernel.fill) : hn::Mul(sum, scale), out + c, x.c - c);
      }
    }
  });
}

// The same two stages, through the inverse tables.
void window_average_backward(const WindowAverageBackward<float>& kernel, ThreadPool& pool) {
  for_rows(kernel.dx, kernel.dx.y_step, pool, [&](int n, int row) {
    const Volume<const float> dy = kernel.dy;
    const AxisIndex down = kernel.index.y, across = kernel.index.x;
    const size_t width = round_up(dy.c, kLanes);
    float* sums = scratch(Scratch::inputs, dy.w * width);
    std::fill_n(sums, dy.w * width, 0.0F);
    for (int reader = down.first_reader[row]; reader < down.first_reader[row + 1]; ++reader) {
      for (Cell at{n, 0, down.readers[reader] / down.taps, 0}; at.x < dy.w; ++at.x) {
        const Vec scale = splat(kernel.scale / divisor<float>(kernel.index, at));
        const float* gradient = &dy[at];
        float* sum = sums + at.x * width;
        for (int c = 0; c < dy.c; c += kLanes) store(hn::MulAdd(load(gradient + c), scale, load(sum + c)), sum + c);
      }
    }
    for (Cell at{n, 0, row, 0}; at.x < kernel.dx.w; ++at.x) {
      float* out = &kernel.dx[at];
      // A cell's readers are consecutive under a window, but not under reflected or circular padding.
      const int first = across.first_reader[at.x], end = across.first_reader[at.x + 1];
      const int lowest = first < end ? across.readers[first] / across.taps : 0;
      for (int c = 0; c < dy.c; c += kLanes) {
        Vec sum = kernel.add ? load(out + c) : zero();
        for (int reader = first; reader < end; ++reader) {
          sum = hn::Add(sum,
                        load(sums + (across.taps == 1 ? across.readers[reader] : lowest + reader - first) * width + c));
        }
        store(sum, out + c, dy.c - c);
      }
    }
  });
}

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet {
namespace {

template <class Body>
void run_by_channel(const Body& kernel, Shape a, Shape b, ThreadPool& pool, void (*tuned)(const Body&, ThreadPool&)) {
  if (kernel.index.c.taps == 1 && a.c == b.c) {
    tuned(kernel, pool);
  } else {
    run_portable(kernel, pool);
  }
}

}  // namespace

HWY_EXPORT(max_pool_rows);
HWY_EXPORT(max_pool_scatter);
HWY_EXPORT(window_average);
HWY_EXPORT(window_average_backward);

void run_tuned(const MaxPool<float>& kernel, ThreadPool& pool) {
  run_by_channel(kernel, kernel.x, kernel.y, pool, HWY_DYNAMIC_DISPATCH(max_pool_rows));
}
void run_tuned(const MaxPoolBackward<float>& kernel, ThreadPool& pool) {
  run_by_channel(kernel, kernel.dx, kernel.dy, pool, HWY_DYNAMIC_DISPATCH(max_pool_scatter));
}
void run_tuned(const WindowAverage<float>& kernel, ThreadPool& pool) {
  run_by_channel(kernel, kernel.x, kernel.y, pool, HWY_DYNAMIC_DISPATCH(window_average));
}
void run_tuned(const WindowAverageBackward<float>& kernel, ThreadPool& pool) {
  run_by_channel(kernel, kernel.dx, kernel.dy, pool, HWY_DYNAMIC_DISPATCH(window_average_backward));
}

}  // namespace dusknet
#endif
