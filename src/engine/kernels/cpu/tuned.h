// The kernels that have a vectorised version. Each picks the best instruction set at run time.
#pragma once

#include "engine/core/thread_pool.h"
#include "engine/kernels/backend.h"

namespace dusknet {

// How many elements are worth a thread's while. These kernels' elements are whole rows or slots.
template <class Body>
constexpr size_t kGrain = 2048;
template <>
inline constexpr size_t kGrain<Dropout> = 4;
template <>
inline constexpr size_t kGrain<Softmax> = 64;
template <>
inline constexpr size_t kGrain<MultiplySum> = 32;
template <>
inline constexpr size_t kGrain<YoloLoss> = 128;
template <>
inline constexpr size_t kGrain<RegionLoss> = 128;
template <>
inline constexpr size_t kGrain<MatchedLoss> = 128;
template <>
inline constexpr size_t kGrain<ChooseSlots> = 16;
template <>
inline constexpr size_t kGrain<SumSquares> = 32;
template <>
inline constexpr size_t kGrain<OutlineLoss> = 1;
template <>
inline constexpr size_t kGrain<PrototypeGradient> = 8;

template <class Body>
void run_portable(const Body& body, ThreadPool& pool) {
  pool.for_ranges(body.count(), kGrain<Body>, [&](size_t begin, size_t end) {
    const Body local = body;  // so that the compiler knows that no store changes the arguments
    for (size_t i = begin; i < end; ++i) local(i);
  });
}

template <class Body>
void run_tuned(const Body& body, ThreadPool& pool) {
  run_portable(body, pool);
}

void run_tuned(const Convolve& kernel, ThreadPool& pool);
bool int16_is_faster();
// For vectors of 8 or 16 lanes.
bool has_vnni(int lanes);
void run_tuned(const ConvolveInt16& kernel, ThreadPool& pool);
void run_tuned(const PackInt16& kernel, ThreadPool& pool);
void run_tuned(const ConvolveBackward& kernel, ThreadPool& pool);
void run_tuned(const FilterGradient& kernel, ThreadPool& pool);
void run_tuned(const Activate& kernel, ThreadPool& pool);
void run_tuned(const Moments& kernel, ThreadPool& pool);
void run_tuned(const NormGradient& kernel, ThreadPool& pool);
void run_tuned(const ActivateBackward& kernel, ThreadPool& pool);
void run_tuned(const MaxPool<float>& kernel, ThreadPool& pool);
void run_tuned(const MaxPoolBackward<float>& kernel, ThreadPool& pool);
void run_tuned(const WindowAverage<float>& kernel, ThreadPool& pool);
void run_tuned(const WindowAverageBackward<float>& kernel, ThreadPool& pool);
void run_tuned(const Resample& kernel, ThreadPool& pool);
void run_tuned(const ResampleBackward& kernel, ThreadPool& pool);
void run_tuned(const LayerNorm& kernel, ThreadPool& pool);
void run_tuned(const LayerNormBackward& kernel, ThreadPool& pool);
void run_tuned(const Attend& kernel, ThreadPool& pool);
void run_tuned(const AttendBackward& kernel, ThreadPool& pool);
void run_tuned(const Sum& kernel, ThreadPool& pool);
void run_tuned(const Transpose& kernel, ThreadPool& pool);

}  // namespace dusknet
