// Vectors along channels, and the activations on them. Compiled once for each instruction set.
#if defined(DUSKNET_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DUSKNET_SIMD_INL_H
#undef DUSKNET_SIMD_INL_H
#else
#define DUSKNET_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "engine/kernels/cpu/scratch.h"
#include "engine/kernels/cpu/tuned.h"

// Arrays of vectors become registers only if every loop over them is unrolled.
#define DUSK_UNROLL _Pragma("GCC unroll 16")
#define DUSK_ALWAYS_INLINE __attribute__((always_inline))  // and every lambda that uses them is inlined

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kPanel>;
using Ints = hn::RebindToSigned<Floats>;
using Vec = hn::Vec<Floats>;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(Floats()));

HWY_INLINE Vec splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vec zero() { return hn::Zero(Floats()); }

// Always a whole vector: every tensor has slack after it, and lanes past its channels are never stored.
HWY_INLINE Vec load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE Vec load_or(const float* values, int first, float absent) {
  return values != nullptr ? load(values + first) : splat(absent);
}

// Fewer lanes than a vector has, as a half, a quarter and so on.
template <class V, class T>
HWY_INLINE void store_in_parts(V value, T* to, int count) {
  if constexpr (constexpr int kHalf = hn::MaxLanes(hn::DFromV<V>()) / 2; kHalf > 0) {
    const hn::Half<hn::DFromV<V>> half;
    auto part = hn::LowerHalf(half, value);
    if ((count & kHalf) != 0) {
      hn::StoreU(part, half, to);
      part = UpperHalf(half, value);  // which the scalar target lacks, and so is found through its arguments
      to += kHalf;
    }
    store_in_parts(part, to, count);
  }
}

template <class V, class T>
HWY_INLINE void store(V value, T* to, int count = kLanes) {
  const hn::DFromV<V> tag;
  if (count >= kLanes) return hn::StoreU(value, tag, to);
#if HWY_TARGET == HWY_AVX3  // AVX2 has a masked store too, but AMD's takes as long as a dozen plain ones
  hn::BlendedStore(value, hn::FirstN(tag, count), tag, to);
#else
  store_in_parts(value, to, count);
#endif
}

HWY_INLINE Vec first_lanes(Vec value, int count) {
  return hn::IfThenElseZero(hn::FirstN(Floats(), std::min(count, kLanes)), value);
}

// The sum of `count` values, which values(i) gives a vector at a time. Two sums hide the latency of adding.
template <class Values>
HWY_INLINE float sum_of(int count, const Values& values) {
  Vec even = zero(), odd = zero();
  int i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    even = hn::Add(even, values(i));
    odd = hn::Add(odd, values(i + kLanes));
  }
  for (; i < count; i += kLanes) even = hn::Add(even, first_lanes(values(i), count - i));
  return hn::GetLane(hn::SumOfLanes(Floats(), hn::Add(even, odd)));
}

template <class Values>
HWY_INLINE float mean_of(int count, const Values& values) {
  return sum_of(count, values) / static_cast<float>(count);
}

// Of kLanes vectors. Each round moves one bit of a value's lane number into its vector's number.
template <class V>
HWY_INLINE void transpose_square(V* vectors) {
  if constexpr (constexpr hn::DFromV<V> kTag; hn::MaxLanes(kTag) > 1) {
    DUSK_UNROLL for (int round = 1; round < kLanes; round *= 2) {
      V sorted[kLanes];
      DUSK_UNROLL for (int i = 0; i < kLanes; i += 2) {
        sorted[i / 2] = ConcatEven(kTag, vectors[i + 1], vectors[i]);
        sorted[(kLanes + i) / 2] = ConcatOdd(kTag, vectors[i + 1], vectors[i]);
      }
      DUSK_UNROLL for (int i = 0; i < kLanes; ++i) vectors[i] = sorted[i];
    }
  }
}

// e^x = 2^k * e^r with |r| <= ln(2) / 2, and a Taylor series for e^r. NaN passes through.
HWY_INLINE Vec exponential(Vec x, float most = 87) {
  x = hn::IfThenElse(hn::Gt(x, splat(most)), splat(most), hn::IfThenElse(hn::Lt(x, splat(-87)), splat(-87), x));
  // Adding 1.5 * 2^23 rounds to a whole number, which is left in the lowest bits; 127 is the exponent's bias.
  const Vec rounder = splat(12582912 + 127), biased = hn::MulAdd(x, splat(1.44269504F), rounder),
            k = hn::Sub(biased, rounder);
  const Vec r = hn::MulAdd(k, splat(2.12194440e-4F), hn::MulAdd(k, splat(-0.693359375F), x));
  Vec series = splat(1.0F / 720);
  for (const float term : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F})
    series = hn::MulAdd(series, r, splat(term));
  return hn::Mul(series, hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(Ints(), biased))));
}

HWY_INLINE Vec logistic(Vec x) { return hn::Div(splat(1), hn::Add(splat(1), exponential(hn::Neg(x)))); }

// tanh(softplus(x)) = n / (n + 2), with n = e^x * (e^x + 2).
HWY_INLINE Vec mish_gate(Vec e) {
  const Vec n = hn::Mul(e, hn::Add(e, splat(2)));
  return hn::Div(n, hn::Add(n, splat(2)));
}

// 2^x within 1e-7, for x from -126 to 126, as Swish explains.
HWY_INLINE Vec power_of_two(Vec x) {
  const Vec rounder = splat(12582912 + 127), biased = hn::Add(x, rounder), r = hn::Add(x, hn::Sub(rounder, biased));
  Vec series = splat(0.00132647273F);
  for (const float term : {0.00967151305F, 0.0555073375F, 0.240222421F, 0.693146978F, 1.0F})
    series = hn::MulAdd(series, r, splat(term));
  return hn::Mul(series, hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(Ints(), biased))));
}

// The chance that a normal variable exceeds `size`, which is from 0 to kFarTail. The polynomial is a minimax fit of its
// logarithm, with which GELU is within 1e-7.
constexpr float kFarTail = 6;
HWY_INLINE Vec normal_tail(Vec size) {
  Vec series = splat(2.90395325e-5F);
  for (const float term : {-7.32297256e-4F, 0.00795369992F, -0.0532049765F, -0.458934923F, -1.15114492F, -0.999999099F})
    series = hn::MulAdd(series, size, splat(term));
  return power_of_two(series);
}

// x Phi(x) = max(x, 0) - |x| Phi(-|x|). NaN passes through.
HWY_INLINE Vec exact_gelu(Vec x) {
  const Vec size = hn::Min(hn::Abs(x), splat(kFarTail));
  return hn::NegMulAdd(size, normal_tail(size), hn::IfThenZeroElse(hn::Lt(x, zero()), x));
}

// x / 6 + 1 / 2, between 0 and 1. NaN passes through.
HWY_INLINE Vec hard_gate(Vec x) {
  const Vec line = hn::MulAdd(x, splat(1.0F / 6), splat(0.5F));
  return hn::IfThenElse(hn::Gt(x, splat(3)), splat(1), hn::IfThenZeroElse(hn::Lt(x, splat(-3)), line));
}

// The rare activations, through their portable form.
inline HWY_NOINLINE Vec lane_by_lane(float (*function)(Activation, float), Activation activation, Vec x) {
  float lanes[kLanes];
  store(x, lanes);
  for (float& lane : lanes) lane = function(activation, lane);
  return load(lanes);
}

// The activations of the form max(x, slope * x).
struct LeakyRelu {
  float slope;

  HWY_INLINE Vec operator()(Vec x) const { return hn::Max(x, hn::Mul(x, splat(slope))); }
  HWY_INLINE Vec derivative(Vec x) const { return hn::IfThenElse(hn::Gt(x, zero()), splat(1), splat(slope)); }
};

// x / (1 + e^-x), which mobile networks have after nearly every layer. With -x / ln(2) = k + r and |r| <= 1/2,
// e^-x = 2^k 2^r, and a minimax polynomial gives 2^r within 1e-7. A NaN that the clamp drops comes back with x.
struct Swish {
  HWY_INLINE static Vec denominator(Vec x, Vec& power) {
    const Vec limited = hn::Min(hn::Max(x, splat(-87)), splat(87)), factor = splat(-1.44269504F);
    const Vec rounder = splat(12582912 + 127), biased = hn::MulAdd(limited, factor, rounder);
    const Vec r = hn::MulAdd(limited, factor, hn::Sub(rounder, biased));
    Vec series = splat(0.00132647273F);
    for (const float term : {0.00967151305F, 0.0555073375F, 0.240222421F, 0.693146978F, 1.0F})
      series = hn::MulAdd(series, r, splat(term));
    const Vec whole = hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(Ints(), biased)));
    power = hn::Mul(series, whole);
    return hn::MulAdd(series, whole, splat(1));
  }

  HWY_INLINE Vec operator()(Vec x) const {
    Vec power;
    return hn::Div(x, denominator(x, power));
  }
  HWY_INLINE Vec derivative(Vec x) const {
    Vec power;
    const Vec gate = hn::Div(splat(1), denominator(x, power));
    return hn::Mul(gate, hn::MulAdd(x, hn::Mul(power, gate), splat(1)));
  }
};

// All the others.
struct AnyActivation {
  Activation activation;

  HWY_INLINE Vec operator()(Vec x) const {
    switch (activation) {
      case Activation::mish: return hn::Mul(x, mish_gate(exponential(x, 20)));
      case Activation::swish: return Swish()(x);
      case Activation::logistic: return logistic(x);
      case Activation::exact_gelu: return exact_gelu(x);
      case Activation::gelu:
        return hn::Mul(x,
                       logistic(hn::Mul(x, hn::MulAdd(hn::Mul(x, x), splat(2 * kGeluCubic), splat(2 * kGeluLinear)))));
      case Activation::relu6: return hn::IfThenElse(hn::Gt(x, splat(6)), splat(6), LeakyRelu{0}(x));
      case Activation::hard_sigmoid: return hard_gate(x);
      case Activation::hard_swish: return hn::Mul(x, hard_gate(x));
      default: return lane_by_lane(activate, activation, x);
    }
  }

  HWY_INLINE Vec derivative(Vec x) const {
    const Vec one = splat(1);
    if (activation == Activation::mish) {
      const Vec e = exponential(x, 20), gate = mish_gate(e);
      return hn::MulAdd(hn::Mul(x, hn::NegMulAdd(gate, gate, one)), hn::Div(e, hn::Add(e, one)), gate);
    }
    if (activation == Activation::logistic) {
      // s (1 - s), without the subtraction that would leave 0 past x = 17.
      const Vec e = exponential(hn::Neg(x)), s = hn::Div(one, hn::Add(one, e));
      return hn::Mul(s, hn::Mul(e, s));
    }
    if (activation == Activation::exact_gelu) {
      const Vec tail = normal_tail(hn::Min(hn::Abs(x), splat(kFarTail)));
      const Vec density = hn::Mul(exponential(hn::Mul(hn::Mul(x, x), splat(-0.5F))), splat(kNormalPeak));
      return hn::MulAdd(x, density, hn::IfThenElse(hn::Lt(x, zero()), tail, hn::Sub(one, tail)));
    }
    if (activation == Activation::relu6)
      return hn::IfThenElseZero(hn::And(hn::Gt(x, zero()), hn::Lt(x, splat(6))), one);
    return lane_by_lane(dusknet::derivative, activation, x);
  }
};

template <class Body>
HWY_INLINE void with_activation(Activation activation, const Body& body) {
  const float slope = slope_below_zero(activation);
  if (slope >= 0) {
    body(LeakyRelu{slope});
  } else if (activation == Activation::swish) {
    body(Swish());
  } else {
    body(AnyActivation{activation});
  }
}

// Convolutions apply these while their sums are in registers. Others come in a second pass, and the residual after
// them.
HWY_INLINE bool is_fused(Activation activation) {
  return slope_below_zero(activation) >= 0 || activation == Activation::swish;
}

// What a convolution applies as it stores.
template <class Body>
HWY_INLINE void with_fused(Activation activation, const Body& body) {
  if (activation == Activation::swish) {
    body(Swish());
  } else {
    body(LeakyRelu{std::abs(slope_below_zero(activation))});
  }
}

// One vector of channels' scale and shift.
struct Affine {
  Vec scale, shift;

  HWY_INLINE Affine(const Epilogue& epilogue, int c)
      : scale(load_or(epilogue.scale, c, 1)), shift(load_or(epilogue.shift, c, 0)) {}
  HWY_INLINE Vec operator()(Vec z) const { return hn::MulAdd(z, scale, shift); }
};

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
