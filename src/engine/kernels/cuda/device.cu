#include <cstring>

#include "engine/core/error.h"
#include "engine/kernels/cuda/device.h"

namespace dusknet::cuda {
namespace {

constexpr size_t kSmallTransfer = 1 << 18, kLargestTransfer = 1 << 28;

void* allocate_raw(size_t bytes) {
  void* block = nullptr;
  const cudaError_t status = cudaMalloc(&block, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();  // the device stays usable
    size_t free = 0, total = 0;
    check(cudaMemGetInfo(&free, &total));
    fail(ErrorKind::memory, {},
         "out of GPU memory: {} MB more are needed, and {} of {} MB are free; use more subdivisions, or a smaller size "
         "or batch",
         bytes >> 20, free >> 20, total >> 20);
  }
  check(status);
  return block;
}

// make(&handle, flags...)
template <class Handle, class... Flags>
Handle created(cudaError_t (*make)(Handle*, Flags...), std::type_identity_t<Flags>... flags) {
  Handle handle = nullptr;
  check(make(&handle, flags...));
  return handle;
}

// Asking about a kernel makes the driver load it, or compile its PTX.
void require_code_for(const cudaDeviceProp& card) {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, run_elements<AddLoss>);
  if (status == cudaSuccess) return;
  cudaGetLastError();
  if (status != cudaErrorNoKernelImageForDevice && status != cudaErrorInvalidDeviceFunction &&
      status != cudaErrorUnsupportedPtxVersion)
    return check(status);
  const int architecture = 10 * card.major + card.minor;
  fail(ErrorKind::device, {},
       "this build has no code for the {} (compute capability {}.{}){}; run 'make clean', and then 'CUDAARCHS={} make "
       "CUDA=1'{}",
       card.name, card.major, card.minor,
       status == cudaErrorUnsupportedPtxVersion ? ", and the driver is too old to make it" : "", architecture,
       architecture < 75 ? " with CUDA 12, the last for cards before Turing" : "");
}

struct Graph final : Recording {
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable;
  int generation = 0;
};

}  // namespace

void check(cudaError_t status) {
  if (status != cudaSuccess)
    fail(status == cudaErrorMemoryAllocation ? ErrorKind::memory : ErrorKind::device, {}, "CUDA failed: {}",
         cudaGetErrorString(status));
}

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    fail(status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorKind::memory : ErrorKind::device, {}, "cuBLAS failed: {}",
         DUSK_CUBLAS(cublasGetStatusString)(status));
}

Device::Device(int number, bool tf32) : tf32_(tf32) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, number));
  require_code_for(properties);
  name_ = formatted("{}, {}", properties.name, tf32 ? "tf32" : "float32");
  window_floats_ = std::min<size_t>(properties.totalGlobalMem / 64, 1 << 30) / sizeof(float);
  compute_.reset(created(cudaStreamCreateWithFlags, cudaStreamNonBlocking));
  transfer_.reset(created(cudaStreamCreateWithFlags, cudaStreamNonBlocking));

  cublasHandle_t handle = nullptr;
  check(DUSK_CUBLAS(cublasCreate)(&handle));
  blas_.reset(handle);
  check(DUSK_CUBLAS(cublasSetStream)(handle, compute_.get()));
  // After the stream, which resets it. With a workspace of its own, cuBLAS allocates nothing inside a graph.
  blas_workspace_.reset(allocate_raw(kBlasWorkspace));
  check(DUSK_CUBLAS(cublasSetWorkspace)(handle, blas_workspace_.get(), kBlasWorkspace));
  check(DUSK_CUBLAS(cublasSetMathMode)(handle, tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH));
  cublasLtHandle_t light = nullptr;
  check(DUSK_CUBLAS(cublasLtCreate)(&light));
  light_blas_.reset(light);
}

Device::~Device() { cudaStreamSynchronize(compute_.get()); }

void* Device::allocate(size_t bytes) {
  Block block(allocate_raw(bytes));
  check(cudaMemsetAsync(block.get(), 0, bytes, compute_.get()));
  return block.release();
}

void Device::release(void* block) noexcept {
  cudaStreamSynchronize(compute_.get());
  cudaFree(block);
}

void Device::wait() { check(cudaStreamSynchronize(compute_.get())); }

float* Device::workspace(Workspace use, size_t floats) {
  auto& [block, capacity] = workspaces_[static_cast<size_t>(use)];
  if (floats > capacity) {
    wait();
    ++generation_;
    block.reset();
    capacity = 0;
    block.reset(allocate_raw(floats * sizeof(float)));
    capacity = floats;
  }
  return static_cast<float*>(block.get());
}

Device::Slot& Device::free_slot(size_t bytes) {
  Slot& slot = bytes <= kSmallTransfer ? small_slots_[small_turn_++ % small_slots_.size()]
                                       : large_slots_[large_turn_++ % large_slots_.size()];
  for (Event* event : {&slot.arrived, &slot.consumed}) {
    if (!*event) event->reset(created(cudaEventCreateWithFlags, cudaEventDisableTiming));
  }
  check(cudaEventSynchronize(slot.consumed.get()));
  if (bytes > slot.bytes) {
    bytes = std::max(bytes, kSmallTransfer);
    slot.bytes = 0;
    slot.staged.reset(allocate_raw(bytes));
    slot.pinned.reset(created<void*, size_t, unsigned>(cudaHostAlloc, bytes, cudaHostAllocDefault));
    slot.bytes = bytes;
  }
  return slot;
}

void Device::upload(void* to, const void* host, size_t bytes) {
  for (size_t done = 0; done < bytes; done += kLargestTransfer) {
    const size_t piece = std::min(bytes - done, kLargestTransfer);
    const Slot& slot = free_slot(piece);
    std::memcpy(slot.pinned.get(), static_cast<const char*>(host) + done, piece);
    check(cudaMemcpyAsync(slot.staged.get(), slot.pinned.get(), piece, cudaMemcpyHostToDevice, transfer_.get()));
    check(cudaEventRecord(slot.arrived.get(), transfer_.get()));
    check(cudaStreamWaitEvent(compute_.get(), slot.arrived.get(), 0));
    check(cudaMemcpyAsync(static_cast<char*>(to) + done, slot.staged.get(), piece, cudaMemcpyDeviceToDevice,
                          compute_.get()));
    check(cudaEventRecord(slot.consumed.get(), compute_.get()));
  }
}

void Device::download(void* host, const void* from, size_t bytes) {
  for (size_t done = 0; done < bytes; done += kLargestTransfer) {
    const size_t piece = std::min(bytes - done, kLargestTransfer);
    const Slot& slot = free_slot(piece);
    check(cudaMemcpyAsync(slot.pinned.get(), static_cast<const char*>(from) + done, piece, cudaMemcpyDeviceToHost,
                          compute_.get()));
    wait();
    std::memcpy(static_cast<char*>(host) + done, slot.pinned.get(), piece);
  }
}

// Null if the capture was spoiled, as by another thread's waiting for the whole device, or by a workspace that grew.
std::unique_ptr<Recording> Device::record(const std::function<void()>& kernels) {
  check(cudaStreamBeginCapture(compute_.get(), cudaStreamCaptureModeThreadLocal));
  bool whole = true;
  try {
    kernels();
  } catch (const std::exception&) {
    whole = false;  // a real fault comes again when they run directly
  }
  cudaGraph_t captured = nullptr;
  const cudaError_t status = cudaStreamEndCapture(compute_.get(), &captured);
  const Owned<cudaGraph_t, cudaGraphDestroy> owned(captured);
  if (!whole || status != cudaSuccess) {
    cudaGetLastError();
    return nullptr;
  }
  auto graph = std::make_unique<Graph>();
  graph->executable.reset(created(cudaGraphInstantiateWithFlags, captured, 0));
  graph->generation = generation_;
  return graph;
}

void Device::repeat(std::unique_ptr<Recording>& recording, const std::function<void()>& kernels) {
  if (!recording || static_cast<Graph&>(*recording).generation != generation_) {
    recording = record(kernels);
    if (!recording) return kernels();
  }
  check(cudaGraphLaunch(static_cast<Graph&>(*recording).executable.get(), compute_.get()));
}

void Device::multiply(int m, int n, int k, Matrix<const float> a, Matrix<const float> b, Matrix<float> c, bool add,
                      int batch) {
  const float alpha = 1, beta = add ? 1 : 0;
  const cublasOperation_t a_op = a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                          b_op = b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  const int lda = static_cast<int>(a.leading), ldb = static_cast<int>(b.leading), ldc = static_cast<int>(c.leading);
  const auto step = [](size_t floats) { return static_cast<long long>(floats); };
  check(batch == 1 ? DUSK_CUBLAS(cublasSgemm)(blas_.get(), a_op, b_op, m, n, k, &alpha, a.data, lda, b.data, ldb, &beta,
                                              c.data, ldc)
                   : DUSK_CUBLAS(cublasSgemmStridedBatched)(blas_.get(), a_op, b_op, m, n, k, &alpha, a.data, lda,
                                                            step(a.step), b.data, ldb, step(b.step), &beta, c.data, ldc,
                                                            step(c.step), batch));
}

}  // namespace dusknet::cuda
