// The transforms of Winograd's F(4x4, 3x3), at the points 0, 1, -1, 2, -2 and infinity:
//   y = At [(G w Gt) . (Bt x B)] A        dw = Gt [(A dy At) . (Bt x B)] G
// Each struct is one of those matrices, applied to a column of vectors.
#if defined(DUSKNET_WINOGRAD_TRANSFORMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DUSKNET_WINOGRAD_TRANSFORMS_INL_H
#undef DUSKNET_WINOGRAD_TRANSFORMS_INL_H
#else
#define DUSKNET_WINOGRAD_TRANSFORMS_INL_H
#endif

#include "engine/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {

constexpr int kTileSide = 4, kPatchSide = 6, kPoints = kPatchSide * kPatchSide;

// k * a + b
HWY_INLINE Vec times_plus(float k, Vec a, Vec b) { return hn::MulAdd(splat(k), a, b); }
HWY_INLINE Vec times(float k, Vec a) { return hn::Mul(splat(k), a); }

struct InputTransform {  // Bt
  static constexpr int kIn = 6, kOut = 6;
  static HWY_INLINE void apply(const Vec* x, Vec* y) {
    const Vec a = times_plus(-4, x[2], x[4]), b = times_plus(-4, x[1], x[3]), c = hn::Sub(x[4], x[2]),
              d = hn::Sub(x[3], x[1]);
    y[0] = times_plus(4, x[0], times_plus(-5, x[2], x[4]));
    y[1] = hn::Add(a, b);
    y[2] = hn::Sub(a, b);
    y[3] = times_plus(2, d, c);
    y[4] = times_plus(-2, d, c);
    y[5] = times_plus(4, x[1], times_plus(-5, x[3], x[5]));
  }
};

struct FilterTransform {  // G
  static constexpr int kIn = 3, kOut = 6;
  static HWY_INLINE void apply(const Vec* x, Vec* y) {
    const Vec a = times(-1.0F / 6, hn::Add(x[0], x[2])), b = times_plus(1.0F / 24, x[0], times(1.0F / 6, x[2]));
    y[0] = times(0.25F, x[0]);
    y[1] = times_plus(-1.0F / 6, x[1], a);
    y[2] = times_plus(1.0F / 6, x[1], a);
    y[3] = times_plus(1.0F / 12, x[1], b);
    y[4] = times_plus(-1.0F / 12, x[1], b);
    y[5] = x[2];
  }
};

struct WholeFilterTransform {  // G in whole numbers, which takes fewer operations; row i is to be scaled by kScales[i]
  static constexpr float kScales[] = {0.25F, -1.0F / 6, -1.0F / 6, 1.0F / 24, 1.0F / 24, 1};
  static HWY_INLINE void apply(const Vec* x, Vec* y) {
    const Vec a = hn::Add(x[0], x[2]), b = times_plus(4, x[2], x[0]);
    y[0] = x[0];
    y[1] = hn::Add(a, x[1]);
    y[2] = hn::Sub(a, x[1]);
    y[3] = times_plus(2, x[1], b);
    y[4] = times_plus(-2, x[1], b);
    y[5] = x[2];
  }
};

struct OutputTransform {  // At
  static constexpr int kIn = 6, kOut = 4;
  static HWY_INLINE void apply(const Vec* x, Vec* y) {
    const Vec a = hn::Add(x[1], x[2]), b = hn::Sub(x[1], x[2]), c = hn::Add(x[3], x[4]), d = hn::Sub(x[3], x[4]);
    y[0] = hn::Add(hn::Add(x[0], a), c);
    y[1] = times_plus(2, d, b);
    y[2] = times_plus(4, c, a);
    y[3] = hn::Add(times_plus(8, d, b), x[5]);
  }
};

struct GradientTransform {  // A
  static constexpr int kIn = 4, kOut = 6;
  static HWY_INLINE void apply(const Vec* x, Vec* y) {
    const Vec a = hn::Add(x[0], x[2]), b = hn::Add(x[1], x[3]), c = times_plus(4, x[2], x[0]),
              d = times_plus(4, x[3], x[1]);
    y[0] = x[0];
    y[1] = hn::Add(a, b);
    y[2] = hn::Sub(a, b);
    y[3] = times_plus(2, d, c);
    y[4] = times_plus(-2, d, c);
    y[5] = x[3];
  }
};

struct FilterGradientTransform {  // Gt
  static constexpr int kIn = 6, kOut = 3;
  static HWY_INLINE void apply(const Vec* x, Vec* y) {
    const Vec a = times(-1.0F / 6, hn::Add(x[1], x[2])), b = hn::Add(x[3], x[4]);
    y[0] = times_plus(0.25F, x[0], times_plus(1.0F / 24, b, a));
    y[1] = times_plus(1.0F / 12, hn::Sub(x[3], x[4]), times(1.0F / 6, hn::Sub(x[2], x[1])));
    y[2] = hn::Add(times_plus(1.0F / 6, b, a), x[5]);
  }
};

// M X Mt, where read(i) gives and write(i, value) takes the cells in row-major order.
template <class Matrix, class Read, class Write>
HWY_INLINE void transform(const Read& read, const Write& write) {
  constexpr int kIn = Matrix::kIn, kOut = Matrix::kOut;
  Vec half[kIn][kOut];
  DUSK_UNROLL
  for (int column = 0; column < kIn; ++column) {
    Vec x[kIn];
    DUSK_UNROLL
    for (int row = 0; row < kIn; ++row) x[row] = read(row * kIn + column);
    Matrix::apply(x, half[column]);
  }
  DUSK_UNROLL
  for (int row = 0; row < kOut; ++row) {
    Vec x[kIn], y[kOut];
    DUSK_UNROLL
    for (int column = 0; column < kIn; ++column) x[column] = half[column][row];
    Matrix::apply(x, y);
    DUSK_UNROLL
    for (int column = 0; column < kOut; ++column) write(row * kOut + column, y[column]);
  }
}

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
