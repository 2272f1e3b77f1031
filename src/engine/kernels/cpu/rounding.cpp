// Rounds windows, tiles and filters to pairs of int16, as portable/int16.h defines.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/cpu/rounding.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/cpu/convolution-inl.h"
#include "engine/kernels/cpu/winograd_transforms-inl.h"

#if DUSK_HAS_INT16
HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {
namespace {

// Adding 1.5 * 2^23 rounds to a whole number, and leaves its two's complement in the low bits.
HWY_INLINE Vec paired(Vec low, Vec high, Vec inverse_scale) {
  const auto whole = [&](Vec x) { return hn::BitCast(Ints(), hn::MulAdd(x, inverse_scale, splat(12582912))); };
  return hn::BitCast(Floats(), hn::OrAnd(hn::ShiftLeft<16>(whole(high)), whole(low), hn::Set(Ints(), 0xFFFF)));
}

// Rows that are worked on side by side, which spares short ones the cost of their loops. Three groups are a tile's
// points.
constexpr int kGroup = std::min(kLanes, 12);

// Each row's, spread over the lanes. `scaled` may move values away from overflow or underflow.
template <int kCount, class Scaled>
HWY_INLINE void add_squares(const Rows& rows, const int* numbers, Vec* sums, const Scaled& scaled) {
  const float* const* starts = rows.starts;
  for (int run = 0; run < rows.runs; ++run, starts += rows.count) {
    const float* from[kCount];
    DUSK_UNROLL for (int i = 0; i < kCount; ++i) from[i] = starts[numbers[i]];
    for (int c = 0; c < rows.length; c += kLanes) {
      const auto real = hn::FirstN(Floats(), std::min(rows.length - c, kLanes));
      DUSK_UNROLL for (int i = 0; i < kCount; ++i) {
        const Vec x = scaled(hn::IfThenElseZero(real, load(from[i] + c)));
        sums[i] = hn::MulAdd(x, x, sums[i]);
      }
    }
  }
}

// Lane i is the total of vectors[i]. It takes a fifth of the shuffles that totalling each alone would.
template <int kCount = kLanes>
HWY_INLINE Vec totals(const Vec* vectors) {
  if constexpr (kCount == 1) {
    return vectors[0];
  } else {
    const Vec low = totals<kCount / 2>(vectors), high = totals<kCount / 2>(vectors + kCount / 2);
    return hn::Add(hn::ConcatEven(Floats(), high, low), hn::ConcatOdd(Floats(), high, low));
  }
}

// For a row whose squares leave the range of floats.
HWY_NOINLINE float extreme_scale(const Rows& rows, int row, float factor) {
  Vec squares = zero();
  add_squares<1>(rows, &row, &squares, [&](Vec x) { return hn::Mul(x, splat(factor)); });
  return greater(std::sqrt(hn::GetLane(hn::SumOfLanes(Floats(), squares))) / kInputNorm / factor, kLeastScale);
}

// Holds a column's L2 norm to kNorm, so that by Cauchy-Schwarz no sum of two columns' products passes 2^31. Where the
// squares may have left the range of floats, the norm's bound of sqrt(rows) times the largest value stands in for it.
HWY_INLINE Vec column_scale(Vec largest, Vec squares) {
  static_assert(kMostRoundedPixels == 128);
  constexpr float kRootOfRows = 11.3137085F, kNorm = 4095 * kRootOfRows;  // rounding adds under 6, and 46,340^2 < 2^31
  const auto extreme = hn::Or(hn::Lt(largest, splat(1e-15F)), hn::Gt(largest, splat(1e15F)));
  const Vec scale = hn::IfThenElse(extreme, times(kRootOfRows / kNorm, largest), times(1 / kNorm, hn::Sqrt(squares)));
  // Max gives its second operand if that is NaN.
  return hn::Max(hn::Max(splat(kLeastScale), times(1 / kLargestInt16, largest)), scale);
}

// Calls visit(point, pair, low, high) for a vector of filters, with their weights times `factor`.
template <int kCount, class Visit>
HWY_INLINE void for_pairs(const PackInt16& kernel, int filter, Vec factor, const Visit& visit) {
  const FilterShape& shape = kernel.layout.shape;
  const float* weights = kernel.weights + shape.index(filter);
  const int half = kernel.layout.half();
  const auto weight = [&](ptrdiff_t tap, int c) {
    return c < shape.channels ? hn::Mul(load(weights + (tap * shape.channels + c) * kPanel), factor) : zero();
  };
  for (int tap = 0; tap < kernel.layout.taps(); ++tap) {
    for (int c = 0; c < half; ++c) {
      Vec values[2][kCount];
      DUSK_UNROLL for (int side = 0; side < 2; ++side) {
        if constexpr (kCount == kPoints) {
          transform<FilterTransform>([&](int t) { return weight(t, c + side * half); },
                                     [&](int point, Vec value) { values[side][point] = value; });
        } else {
          values[side][0] = weight(tap, c + side * half);
        }
      }
      for (int point = 0; point < kCount; ++point) visit(point, tap * half + c, values[0][point], values[1][point]);
    }
  }
}

// A vector of filters with kCount points.
template <int kCount>
void pack_filters(const PackInt16& kernel, int filter) {
  const Int16Filters& layout = kernel.layout;
  // In units of its largest weight, a filter's squares neither overflow nor vanish.
  Vec unit = splat(kLeastScale);
  const float* weights = kernel.weights + layout.shape.index(filter);
  for (ptrdiff_t k = 0; k < layout.shape.depth(); ++k) unit = hn::Max(unit, hn::Abs(load(weights + k * kPanel)));
  unit = hn::Min(unit, splat(1 / kLeastScale));
  const Vec factor = hn::Div(splat(1), unit);

  Vec squares[kCount], largest[kCount], inverse_scales[kCount];
  for (int point = 0; point < kCount; ++point) squares[point] = largest[point] = zero();
  for_pairs<kCount>(kernel, filter, factor, [&](int point, int, Vec low, Vec high) {
    squares[point] = hn::MulAdd(low, low, hn::MulAdd(high, high, squares[point]));
    largest[point] = hn::Max(largest[point], hn::Max(hn::Abs(low), hn::Abs(high)));
  });
  float* words[kCount];
  for (int point = 0; point < kCount; ++point) {
    // Max gives its second operand if that is NaN.
    const Vec scale = hn::Max(hn::Max(splat(1e-15F), times(1 / kLargestInt16, largest[point])),
                              times(1 / kFilterNorm, hn::Sqrt(squares[point])));
    inverse_scales[point] = hn::Div(splat(1), scale);
    words[point] = kernel.words + layout.index(filter, point);
    store(hn::Mul(scale, unit), kernel.words + layout.index(filter, point, layout.pairs()));
  }
  for_pairs<kCount>(kernel, filter, factor, [&](int point, ptrdiff_t pair, Vec low, Vec high) {
    store(paired(low, high, inverse_scales[point]), words[point] + pair * kPanel);
  });
}

}  // namespace

void round_rows(const Rows& given, float* to, size_t stride) {
  const Rows rows = given;
  const ptrdiff_t half = divide_up(rows.length, 2);
  for (int first = 0; first < rows.count; first += kGroup) {
    int numbers[kGroup];  // the spare ones repeat the last
    for (int i = 0; i < kGroup; ++i) numbers[i] = std::min(first + i, rows.count - 1);
    Vec squares[kLanes];
    DUSK_UNROLL for (int i = 0; i < kLanes; ++i) squares[i] = splat(i < kGroup ? 0 : 1);
    add_squares<kGroup>(rows, numbers, squares, [](Vec x) { return x; });
    const Vec sums = totals(squares);
    float scales[kLanes], inverses[kLanes];
    store(times(1 / kInputNorm, hn::Sqrt(sums)), scales);
    if (!hn::AllFalse(Floats(), hn::Or(hn::Lt(sums, splat(1e-30F)), hn::Gt(sums, splat(1e38F))))) {
      float totalled[kLanes];
      store(sums, totalled);
      for (int i = 0; i < kGroup; ++i) {
        if (totalled[i] < 1e-30F) scales[i] = extreme_scale(rows, numbers[i], 0x1p80F);
        if (totalled[i] > 1e38F) scales[i] = extreme_scale(rows, numbers[i], 0x1p-80F);
      }
    }
    store(hn::Div(splat(1), load(scales)), inverses);
    const int count = std::min(kGroup, rows.count - first);
    float* out = to + first * stride;
    // Each run's last vector spills into the next one's place, or the row's slack. Past an odd length the filter is 0.
    for (int run = 0; run < rows.runs; ++run, out += half) {
      const float* const* starts = rows.starts + static_cast<ptrdiff_t>(run) * rows.count + first;
      for (ptrdiff_t c = 0; c < half; c += kLanes) {
        _Pragma("GCC unroll 4") for (int i = 0; i < count; ++i)
            store(paired(load(starts[i] + c), load(starts[i] + half + c), splat(inverses[i])), out + i * stride + c);
      }
    }
    for (int i = 0; i < count; ++i) out[i * stride] = scales[i];
  }
}

// Both passes go along the rows, as memory lies. Each run's last vector spills into the next one's place.
void round_columns(const Rows& rows, float* to, size_t stride) {
  const int length = rows.length, count = rows.count, pairs = divide_up(count, 2);
  const ptrdiff_t width = round_up(length, kPanel);
  float *maxima = scratch(Scratch::scales, 4 * width), *squares = maxima + width, *scales = squares + width,
        *inverses = scales + width;
  const float* nothing = zeros(length);
  for (ptrdiff_t run = 0; run < rows.runs; ++run, to += length) {
    const float* const* starts = rows.starts + run * count;
    const auto row = [&](int i) { return i < count ? starts[i] : nothing; };
    std::fill_n(maxima, 2 * width, 0.0F);
    for (int i = 0; i < count; i += 4) {
      const float* four[] = {row(i), row(i + 1), row(i + 2), row(i + 3)};
      for (int c = 0; c < length; c += kLanes) {
        Vec largest = zero(), sum = zero();
        DUSK_UNROLL for (const float* values : four) {
          const Vec x = load(values + c);
          largest = hn::Max(largest, hn::Abs(x));
          sum = hn::MulAdd(x, x, sum);
        }
        store(hn::Max(load(maxima + c), largest), maxima + c);
        store(hn::Add(load(squares + c), sum), squares + c);
      }
    }
    for (int c = 0; c < length; c += kLanes) {
      const Vec scale = first_lanes(column_scale(load(maxima + c), load(squares + c)), length - c);
      store(scale, scales + c);
      store(hn::Div(splat(1), scale), inverses + c);
    }
    float* out = to;
    for (int pair = 0; pair < pairs; ++pair, out += stride) {
      const float *low = row(2 * pair), *high = row(2 * pair + 1);
      for (int c = 0; c < length; c += kLanes)
        store(paired(load(low + c), load(high + c), load(inverses + c)), out + c);
    }
    for (int c = 0; c < length; c += kLanes) store(load(scales + c), out + c);
  }
}

void round_filters(const PackInt16& kernel, ThreadPool& pool) {
  const auto pack = kernel.layout.winograd ? pack_filters<kPoints> : pack_filters<1>;
  pool.for_each(divide_up(kernel.layout.shape.count, kLanes), [&](int i) { pack(kernel, i * kLanes); });
}

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
