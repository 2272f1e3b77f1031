#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/cpu/gemm.cpp"
#include <hwy/foreach_target.h>

#include <bit>

#include "engine/kernels/cpu/gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {
namespace {

HWY_INLINE size_t in_panels(int filter, size_t panel_size) { return filter / kPanel * panel_size + filter % kPanel; }

enum class Arithmetic { float32, int16, int16_vnni };

// sum + a * b. For int16 the vectors only hold the bits: two products are added to each int32. Highway has no VNNI on
// these targets, and with intrinsics GCC 12 copies every sum at each step.
template <Arithmetic kArithmetic>
HWY_INLINE Vec multiply_add(Vec a, Vec b, Vec sum) {
#if DUSK_HAS_INT16
  if constexpr (kArithmetic == Arithmetic::int16) {
    Vec products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sum.raw), "=&v"(products.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  } else if constexpr (kArithmetic == Arithmetic::int16_vnni) {
#if HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#else
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#endif
    return sum;
  }
#endif
  return hn::MulAdd(a, b, sum);
}

HWY_INLINE Vec as_floats(Vec int32_sums) { return hn::ConvertTo(Floats(), hn::BitCast(Ints(), int32_sums)); }

// Memory to fetch during a product: a line or two at each step of its sums, `stride` bytes apart.
struct Prefetch {
  std::uintptr_t address = 0, stride = 0;
};

// Rows [begin, end), kRows at a time, for the kVectors vectors of filters from `filter` on. A tile's sums stay in
// registers for the whole depth:
//
//              depth = runs x length         kVectors x kLanes filters
//            +-----------------------+      +-----------+              +-----------+
//   kRows    | one window on a row   |  x   | weights   | depth   =    | sums      | kRows
//   pixels   +-----------------------+      |           |              +-----------+
//                                           +-----------+
// Each step of the depth loads kVectors vectors of weights, broadcasts kRows inputs, and makes their products.
template <Arithmetic kArithmetic, int kRows, int kVectors>
HWY_NOINLINE void gemm_tiles(const GemmArgs& gemm, int filter, int begin, int end, Prefetch& prefetch) {
  constexpr bool kInt16 = kArithmetic != Arithmetic::float32;
  constexpr int kFetches = kInt16 ? divide_up(kVectors * kLanes, 2 * kPanel) : 0;
  auto [ahead, ahead_stride] = prefetch;
  const Rows rows = gemm.rows;
  const size_t panel_size = gemm.panel_size, out_stride = gemm.out.stride, residual_stride = gemm.residual.stride;
  const float* first_weights = gemm.weights + in_panels(filter, panel_size);
  const Activation kind = gemm.epilogue.activation;
  const bool scales = kInt16 || gemm.epilogue.scale != nullptr || gemm.epilogue.shift != nullptr;
  const bool activates = kind != Activation::linear && is_fused(kind);
  const float* residual = gemm.residual && is_fused(kind) ? gemm.residual.data + filter : nullptr;
  float* out = gemm.out.data + filter;
  const int last_count = gemm.filters - filter - (kVectors - 1) * kLanes;

  for (int row = begin; row < end; row += kRows) {
    Vec sums[kRows][kVectors];
    DUSK_UNROLL for (int r = 0; r < kRows; ++r) { DUSK_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = zero(); }
    const float* weights = first_weights;
    const float* const* starts = rows.starts + row;
    for (int run = 0; run < rows.runs; ++run, starts += rows.count) {
      const float* left[kRows];
      DUSK_UNROLL for (int r = 0; r < kRows; ++r) left[r] = starts[r];
#if HWY_ARCH_ARM_A64  // the small cores issue in order, so counting the steps is not hidden behind the products
#pragma GCC unroll 4
#endif
      for (int k = 0; k < rows.length; ++k, weights += kPanel) {
        Vec right[kVectors];
        DUSK_UNROLL for (int v = 0; v < kVectors; ++v) right[v] = load(weights + in_panels(v * kLanes, panel_size));
        DUSK_UNROLL for (int r = 0; r < kRows; ++r) {
          const Vec value = splat(left[r][k]);
          DUSK_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] =
              multiply_add<kArithmetic>(value, right[v], sums[r][v]);
        }
        for (int line = 0; line < kFetches; ++line, ahead += ahead_stride)
          __builtin_prefetch(std::bit_cast<const void*>(ahead), 0, 2);
      }
    }
    if (scales) {
      DUSK_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Affine affine(gemm.epilogue, filter + v * kLanes);
        if constexpr (kInt16) {
          const Vec factor = hn::Mul(affine.scale, load(weights + in_panels(v * kLanes, panel_size)));
          DUSK_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = hn::MulAdd(
              hn::Mul(as_floats(sums[r][v]), factor), splat(rows.starts[row + r][rows.length]), affine.shift);
        } else {
          DUSK_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = affine(sums[r][v]);
        }
      }
    }
    if (activates) {
      with_fused(kind, [&](auto activation) DUSK_ALWAYS_INLINE {
        DUSK_UNROLL for (auto& pixel : sums) { DUSK_UNROLL for (Vec& sum : pixel) sum = activation(sum); }
      });
    }
    const int* pixels = gemm.pixels + row;
    if (residual != nullptr) {
      DUSK_UNROLL for (int r = 0; r < kRows; ++r) {
        const float* from = residual + pixels[r] * residual_stride;
        DUSK_UNROLL for (int v = 0; v < kVectors; ++v, from += kLanes) sums[r][v] = hn::Add(sums[r][v], load(from));
      }
    }
    DUSK_UNROLL for (int r = 0; r < kRows; ++r) {
      float* to = out + pixels[r] * out_stride;
      DUSK_UNROLL for (int v = 0; v < kVectors; ++v, to += kLanes)
          store(sums[r][v], to, v + 1 < kVectors ? kLanes : last_count);
    }
  }
  prefetch.address = ahead;
}

// Floats [begin, end) of one run, kRows at a time.
template <Arithmetic kArithmetic, int kRows, int kVectors>
HWY_NOINLINE void transposed_tiles(const TransposedGemmArgs& gemm, int filter, int run, int begin, int end) {
  const int count = gemm.rows.count;
  const float* const* starts = gemm.rows.starts + static_cast<size_t>(run) * count;
  const size_t panel_size = gemm.panel_size, right_stride = gemm.right_stride;
  for (int k = begin; k < end; k += kRows) {
    float* out = gemm.sums + in_panels(filter, panel_size) + (static_cast<size_t>(run) * gemm.rows.length + k) * kPanel;
    Vec sums[kRows][kVectors];
    DUSK_UNROLL for (int r = 0; r < kRows; ++r) { DUSK_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = zero(); }
    const float* rights = gemm.right + filter;
    for (int i = 0; i < count; ++i, rights += right_stride) {
      const float* left = starts[i] + k;
      Vec right[kVectors];
      DUSK_UNROLL for (int v = 0; v < kVectors; ++v) right[v] = load(rights + ptrdiff_t{v} * kLanes);
      DUSK_UNROLL for (int r = 0; r < kRows; ++r) {
        const Vec value = splat(left[r]);
        DUSK_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] =
            multiply_add<kArithmetic>(value, right[v], sums[r][v]);
      }
    }
    if (kArithmetic != Arithmetic::float32) {
      DUSK_UNROLL for (int r = 0; r < kRows; ++r) {
        const Vec scale = splat(starts[count][k + r]);
        DUSK_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] =
            hn::Mul(hn::Mul(as_floats(sums[r][v]), load(rights + ptrdiff_t{v} * kLanes)), scale);
      }
    }
    const bool add = gemm.mode == Accumulate::add;
    DUSK_UNROLL for (int r = 0; r < kRows; ++r, out += kPanel) {
      DUSK_UNROLL for (int v = 0; v < kVectors; ++v) {
        float* to = out + in_panels(v * kLanes, panel_size);
        store(add ? hn::Add(sums[r][v], load(to)) : sums[r][v], to);
      }
    }
  }
}

// Calls body with `value`, from 1 to kMost, as a compile-time constant.
template <int kMost, class Body>
HWY_INLINE void with_constant(int value, const Body& body) {
  if constexpr (kMost > 1) {
    if (value < kMost) return with_constant<kMost - 1>(value, body);
  }
  body(std::integral_constant<int, kMost>());
}

// Calls tiles(rows, vectors, begin, end) so as to cover `count` rows with as few small tiles as can be.
template <class Tiles>
HWY_INLINE void cover(int count, int filters, const Tiles& tiles) {
  with_constant<kTileVectors>(divide_up(filters, kLanes), [&](auto vectors) {
    // A narrow tile needs more rows to hide the latency of its sums, and one of 1 or 2 rows waits on them: so 6 + 1
    // is done as 4 + 3, and 6 + 2 as 4 + 4.
    constexpr int kRows = 2 * vectors() <= kTileVectors ? 8 : kTileRows;
    const int spare = count % kRows, rest = spare > 0 && spare < 3 && count > kRows ? spare + kRows : spare;
    int done = count - rest;
    if (done > 0) tiles(std::integral_constant<int, kRows>(), vectors, 0, done);
    while (done < count) {
      const int rows = count - done > kTileRows ? 4 : count - done;
      with_constant<kTileRows>(rows, [&](auto constant) { tiles(constant, vectors, done, done + rows); });
      done += rows;
    }
  });
}

void activate_stored(const GemmArgs& gemm, int first, int end) {
  const AnyActivation activation{gemm.epilogue.activation};
  const View out = gemm.out, residual = gemm.residual;
  for (int row = 0; row < gemm.rows.count; ++row) {
    const int pixel = gemm.pixels[row];
    for (int f = first; f < end; f += kLanes) {
      const Vec value = activation(load(out.row(pixel) + f));
      store(residual ? hn::Add(value, load(residual.row(pixel) + f)) : value, out.row(pixel) + f, end - f);
    }
  }
}

constexpr int kTileFilters = kTileVectors * kLanes;

template <Arithmetic kArithmetic>
void gemm_with(const GemmArgs& gemm, Prefetch prefetch) {
  for (int filter = 0; filter < gemm.filters; filter += kTileFilters) {
    cover(gemm.rows.count, gemm.filters - filter, [&](auto rows, auto vectors, int begin, int end) {
      gemm_tiles<kArithmetic, rows(), vectors()>(gemm, filter, begin, end, prefetch);
    });
    if (!is_fused(gemm.epilogue.activation)) {
      activate_stored(gemm, filter, std::min(filter + kTileFilters, gemm.filters));
    }
  }
}

template <Arithmetic kArithmetic>
void transposed_with(const TransposedGemmArgs& gemm) {
  for (int filter = 0; filter < gemm.filters; filter += kTileFilters) {
    for (int run = 0; run < gemm.rows.runs; ++run) {
      cover(gemm.rows.length, gemm.filters - filter, [&](auto rows, auto vectors, int begin, int end) {
        transposed_tiles<kArithmetic, rows(), vectors()>(gemm, filter, run, begin, end);
      });
    }
  }
}

}  // namespace

void indirect_gemm(const GemmArgs& gemm) { gemm_with<Arithmetic::float32>(gemm, {}); }

#if DUSK_HAS_INT16
void indirect_gemm_int16(const GemmArgs& gemm, std::span<const float> next) {
  // Spread evenly over the product, so that memory and the multipliers work at once.
  const size_t fetches = static_cast<size_t>(divide_up(gemm.rows.count, kTileRows)) * gemm.rows.length *
                         divide_up(gemm.filters, std::min(kTileFilters, 2 * kPanel));
  const Prefetch prefetch{std::bit_cast<std::uintptr_t>(next.empty() ? gemm.weights : next.data()),
                          std::min<size_t>(divide_up(next.size_bytes(), fetches), 64)};
  if (has_vnni(kLanes)) {
    gemm_with<Arithmetic::int16_vnni>(gemm, prefetch);
  } else {
    gemm_with<Arithmetic::int16>(gemm, prefetch);
  }
}

void indirect_gemm_transposed_int16(const TransposedGemmArgs& gemm) {
  if (has_vnni(kLanes)) {
    transposed_with<Arithmetic::int16_vnni>(gemm);
  } else {
    transposed_with<Arithmetic::int16>(gemm);
  }
}
#endif

void indirect_gemm_transposed(const TransposedGemmArgs& gemm) { transposed_with<Arithmetic::float32>(gemm); }

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
