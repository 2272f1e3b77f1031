// The two matrix products under every convolution but the depthwise. Both keep a tile of sums in registers, broadcast
// one operand and load the other as vectors along filters.
#if defined(DUSKNET_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DUSKNET_GEMM_INL_H
#undef DUSKNET_GEMM_INL_H
#else
#define DUSKNET_GEMM_INL_H
#endif

#include "engine/kernels/cpu/simd-inl.h"

// NEON's widening multiply does no more for each instruction than its FMA.
#undef DUSK_HAS_INT16
#define DUSK_HAS_INT16 (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3)

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {

constexpr bool kHasInt16 = DUSK_HAS_INT16;
constexpr int kRegisters = kLanes == 16 || HWY_ARCH_ARM_A64 ? 32 : 16;  // AVX-512 and NEON have twice as many
// 6 rows of 4 vectors are 24 sums, beside 4 vectors of weights and a broadcast value; with 16 registers, 6 x 2.
constexpr int kTileRows = 6, kTileVectors = kRegisters / 8;
constexpr int kBlockFilters = std::max(kPanel, kTileVectors* kLanes);

// The left operand, read through a table of pointers: row i is `runs` runs of `length` floats.
struct Rows {
  const float* const* starts;  // [run][row]
  int count, runs, length;
};

// out[pixels[i]] = epilogue(row i * weights) + residual[pixels[i]], for `filters` columns.
struct GemmArgs {
  Rows rows;
  const float* weights;  // in panels
  size_t panel_size;
  int filters;
  const int* pixels;
  View out, residual = {};
  Epilogue epilogue = {};
};

void indirect_gemm(const GemmArgs& gemm);
// Both operands are words of two int16, and the word after a row's or a filter's last is its scale. Rows have one run.
// Meanwhile it fetches `next`, which the product after it needs, from memory.
void indirect_gemm_int16(const GemmArgs& gemm, std::span<const float> next = {});

enum class Accumulate { overwrite, add };

// sums = (or +=) transposed rows * right: one row of sums for each float of a row of the left operand.
struct TransposedGemmArgs {
  Rows rows;
  const float* right;  // [row][right_stride], in whole vectors
  size_t right_stride;
  int filters;
  float* sums;  // in panels
  size_t panel_size;
  Accumulate mode;
};

void indirect_gemm_transposed(const TransposedGemmArgs& gemm);
// A word holds two rows' int16, and the row after each operand's last holds its columns' scales. Rows have one run.
void indirect_gemm_transposed_int16(const TransposedGemmArgs& gemm);

// An Epilogue for the channels from `first` on.
inline Epilogue from_channel(Epilogue epilogue, int first) {
  if (epilogue.scale != nullptr) epilogue.scale += first;
  if (epilogue.shift != nullptr) epilogue.shift += first;
  return epilogue;
}

inline View from_channel(const View& view, int first) { return view ? view.channels(first, view.c - first) : view; }

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
