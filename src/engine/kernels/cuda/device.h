// One GPU: its streams, memory, transfers and graphs. Every call to the CUDA runtime and to cuBLAS is made here.
#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <mutex>

#include "engine/kernels/backend.h"
#include "engine/kernels/cuda/cublas.h"

namespace dusknet::cuda {

constexpr size_t kBlasWorkspace = 32 << 20;  // what cuBLAS's manual asks for on Hopper, and more than older cards need

void check(cudaError_t status);
void check(cublasStatus_t status);

template <auto kRelease>
struct Releaser {
  template <class T>
  void operator()(T* handle) const {
    kRelease(handle);  // a failure here would be an earlier one again, and a destructor cannot report it
  }
};

template <class Handle, auto kRelease>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<kRelease>>;

template <class Body>
__global__ void run_elements(Body body, size_t count) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) body(i);
}

// Column-major, as cuBLAS has it. A batch of them lie `step` floats apart.
template <class T>
struct Matrix {
  T* data;
  size_t leading;
  size_t step;
  bool transposed = false;
};

// What a thread moves in one instruction.
struct alignas(16) Quad {
  float values[4];
};

// Whether every column starts on a Quad.
template <class T>
bool is_aligned(const Matrix<T>& matrix) {
  return (reinterpret_cast<std::uintptr_t>(matrix.data) | matrix.leading * sizeof(float)) % sizeof(Quad) == 0;
}

// cuBLASLt adds the residual before any ReLU, so there is only ever one of the two.
struct ProductEpilogue {
  const float* bias;
  bool relu;
  Matrix<float> residual;
};

enum class Workspace { filters, windows, sums, uses };

class Device {
 public:
  // Here and in every method, the device must be current on this thread.
  Device(int number, bool tf32);
  ~Device();

  const std::string& name() const { return name_; }
  void* allocate(size_t bytes);
  void release(void* block) noexcept;
  void upload(void* to, const void* host, size_t bytes);
  void download(void* host, const void* from, size_t bytes);
  void wait();
  void repeat(std::unique_ptr<Recording>& recording, const std::function<void()>& kernels);

  template <class Body>
  void launch(Body body) {
    constexpr size_t kBlock = 128;
    size_t count = body.count();
    void* arguments[] = {&body, &count};
    if (count == 0) return;
    check(cudaLaunchKernel(run_elements<Body>, dim3(static_cast<unsigned>(divide_up(count, kBlock))), dim3(kBlock),
                           arguments, 0, compute_.get()));
  }

  // c = (or +=) a * b for each of `batch` products, where c is m x n and the inner length is k.
  void multiply(int m, int n, int k, Matrix<const float> a, Matrix<const float> b, Matrix<float> c, bool add,
                int batch);

  // d = epilogue(a * b). It does nothing, and says so, if cuBLASLt has no way to.
  bool multiply_fused(int m, int n, int k, Matrix<const float> a, Matrix<const float> b, Matrix<float> d,
                      const ProductEpilogue& epilogue);
  // The way that needs least of the hardware: nothing is kept, fused or moved in Quads. It tells their faults from
  // others.
  bool plain() const { return plain_; }

  // It only grows, and lasts until the next call for the same use.
  float* workspace(Workspace use, size_t floats);
  // What gathered windows should stay within.
  size_t window_floats() const { return window_floats_; }

 private:
  using Block = Owned<void*, cudaFree>;
  using Event = Owned<cudaEvent_t, cudaEventDestroy>;

  // An upload goes to pinned memory, over to `staged` on its own stream while kernels run, and then to its place.
  struct Slot {
    Owned<void*, cudaFreeHost> pinned;
    Block staged;
    size_t bytes = 0;
    Event arrived, consumed;
  };

  Slot& free_slot(size_t bytes);
  std::unique_ptr<Recording> record(const std::function<void()>& kernels);

  std::string name_;
  bool tf32_, plain_ = std::getenv("DUSKNET_CUDA_PLAIN") != nullptr;
  size_t window_floats_;
  Owned<cudaStream_t, cudaStreamDestroy> compute_, transfer_;
  Block blas_workspace_;
  OwnedByCublas<cublasHandle_t> blas_;
  OwnedByCublas<cublasLtHandle_t> light_blas_;
  std::array<std::pair<Block, size_t>, static_cast<size_t>(Workspace::uses)> workspaces_;
  int generation_ = 0;  // of the workspaces, whose addresses graphs hold
  std::array<Slot, 16> small_slots_;
  std::array<Slot, 2> large_slots_;
  size_t small_turn_ = 0, large_turn_ = 0;
};

}  // namespace dusknet::cuda
