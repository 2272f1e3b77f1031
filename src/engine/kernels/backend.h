// The one seam between layers and hardware.
//
// A kernel is a plain struct of arguments. Its call operator computes element i of count(), writes only that element's
// results, and is the definition that every tuned version is tested against.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "engine/core/memory.h"
#include "engine/kernels/portable/attention.h"
#include "engine/kernels/portable/classification.h"
#include "engine/kernels/portable/convolution.h"
#include "engine/kernels/portable/int16.h"
#include "engine/kernels/portable/layer_norm.h"
#include "engine/kernels/portable/mask_loss.h"
#include "engine/kernels/portable/matched_loss.h"
#include "engine/kernels/portable/movement.h"
#include "engine/kernels/portable/normalization.h"
#include "engine/kernels/portable/outline_loss.h"
#include "engine/kernels/portable/pooling.h"
#include "engine/kernels/portable/region_loss.h"
#include "engine/kernels/portable/resampling.h"
#include "engine/kernels/portable/update.h"
#include "engine/kernels/portable/yolo_loss.h"
#include "engine/kernels/prepared_convolution.h"

namespace dusknet {

class ThreadPool;

using Kernel =
    std::variant<Convolve, ConvolveInt16, PackInt16, ConvolveBackward, FilterGradient, Activate, Moments, RollMoments,
                 FoldNorm, NormGradient, ActivateBackward, MaxPool<float>, MaxPoolBackward<float>, WindowAverage<float>,
                 WindowAverageBackward<float>, Resample, ResampleBackward, LayerNorm, LayerNormBackward, Attend,
                 AttendBackward, Sum, Transpose, Permute, Multiply, MultiplySum, AddStrided, Dropout, Crop, Softmax,
                 SoftmaxBackward, ClassLoss, MaskLoss, ActivateHead, YoloLoss, RegionLoss, ChooseSlots, SettleSlots,
                 MatchedLoss, OutlineLoss, PrototypeGradient, ReportOverlap, SumCosts, AddLoss, SgdUpdate, AdamUpdate,
                 AdamWUpdate, TransposeFilters, SumSquares, ClipFactor, MovingAverage>;

// What a backend keeps of a series of kernels.
struct Recording {
  virtual ~Recording() = default;
};

// How to run layers on one band of rows after another, so that the tensors between them stay in a core's cache.
struct Banding {
  int threads = 0;           // 0 where that gains nothing
  size_t cached_floats = 0;  // a tensor with fewer for each thread gains nothing
  size_t band_floats = 0;    // of a band's widest tensor
  // A convolution's bands must begin at multiples of this many rows of its output; 0 if it must run whole.
  int (*row_unit)(const ConvolutionGeometry& geometry, Shape input, Shape output) = nullptr;
  // The calling thread's memory for the tensor after stage number `stage`. It lasts while the next stage reads it.
  float* (*memory)(size_t stage, size_t floats) = nullptr;
};

// A device may run kernels and uploads later, but always in order; a download waits for them.
// Several threads may use one backend at a time.
class Backend : public Memory {
 public:
  virtual void run(const Kernel& kernel) const = 0;
  // Runs `kernels`, which only calls run(), the same way each time, and has run before. A device may replay a
  // recording.
  virtual void repeat(std::unique_ptr<Recording>& /*recording*/, const std::function<void()>& kernels) const {
    kernels();
  }
  virtual void wait() const {}
  // Whether to use int16 products where they gain.
  virtual bool int16() const { return false; }
  // Numbers that mean something only to prepare(). Number 0 is exact, and others may round.
  int fastest_algorithm(const ConvolutionGeometry& geometry, Shape output) const;
  int training_algorithm() const;  // for filters that change at every step
  virtual std::unique_ptr<PreparedConvolution> prepare(const FilterShape& shape, int algorithm) const;
  virtual Banding banding() const { return {}; }
  // How many pictures of that shape are worth running together. Here, as many as stay in a processor's cache.
  virtual int batch_for(Shape picture) const { return clamped(128 * 128 * 4 / picture.pixels(), 1, 64); }
  // A pool whose tasks may each run kernels of their own, on memory of their own; null if that is not how it works.
  virtual ThreadPool* threads() const { return nullptr; }
  // The instruction set or device in use.
  virtual std::string name() const = 0;
};

// The reference: every kernel's portable body, on the CPU.
std::unique_ptr<Backend> portable_backend(ThreadPool& pool);
std::unique_ptr<Backend> cpu_backend(ThreadPool& pool);
std::unique_ptr<Backend> cpu_int16_backend(ThreadPool& pool);
// The build chooses between cuda/backend.cu and cuda/absent.cpp.
std::unique_ptr<Backend> cuda_backend(int device, bool tf32);
bool built_with_cuda();
// `device` is "cpu" or "cuda[:N]". `precision` is "float32"; "tf32", which only a GPU heeds; or "int16", which only a
// CPU does.
std::unique_ptr<Backend> make_backend(const std::string& device, const std::string& precision, ThreadPool& pool);

// The instruction sets that the CPU backend can use here, best first.
std::vector<std::string> instruction_sets();
std::string instruction_set();
// For tests and benchmarks; it affects the whole process. An empty name restores the best.
void use_instruction_set(const std::string& name);

}  // namespace dusknet
