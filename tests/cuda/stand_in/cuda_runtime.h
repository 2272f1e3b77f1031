// A stand-in for the part of the CUDA runtime that the backend uses, so that its real code runs on any machine.
//
// It is stricter than a GPU. Device memory cannot be touched outside launches and copies; streams run as late as the
// rules allow, so that a missing wait gives a wrong result; and what is forbidden during capture fails.
#pragma once

#include <cstddef>
#include <functional>
#include <tuple>
#include <utility>

#define __global__

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorInsufficientDriver,
  cudaErrorStreamCaptureUnsupported,
  cudaErrorStreamCaptureInvalidated,
  cudaErrorNoKernelImageForDevice,
  cudaErrorInvalidDeviceFunction,
  cudaErrorUnsupportedPtxVersion

};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
enum cudaStreamCaptureMode { cudaStreamCaptureModeThreadLocal };
constexpr unsigned cudaStreamNonBlocking = 1, cudaEventDisableTiming = 2, cudaHostAllocDefault = 0;

using cudaStream_t = struct StandInStream*;
using cudaEvent_t = struct StandInEvent*;
using cudaGraph_t = struct StandInGraph*;
using cudaGraphExec_t = cudaGraph_t;

struct dim3 {
  explicit dim3(unsigned count = 1) : x(count) {}
  unsigned x;
};
inline thread_local dim3 blockIdx, blockDim, threadIdx;

struct cudaDeviceProp {
  const char* name;
  size_t totalGlobalMem;
  int major, minor;
};
struct cudaFuncAttributes {};
#define CUDART_VERSION 13000

const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaGetLastError();
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaDriverGetVersion(int* version);

cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);

cudaError_t cudaMemGetInfo(size_t* free, size_t* total);
cudaError_t cudaMalloc(void** block, size_t bytes);
cudaError_t cudaFree(void* block);
cudaError_t cudaHostAlloc(void** block, size_t bytes, unsigned flags);
cudaError_t cudaFreeHost(void* block);
cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream);

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable);

namespace stand_in {

// What tests may set and read.
struct Machine {
  int gpus = 1;                     // 0 means no driver
  size_t reported_bytes = 1 << 20;  // small, so that workspaces fill up
  int driver = CUDART_VERSION, capability = 86;
  cudaError_t loading = cudaSuccess;  // of a kernel
  // Of a fused product: by finding no algorithm, by an error of the search, by the result's state, or when it is run.
  enum class Refusal { none, nothing_found, search, state, product } refusal = Refusal::none;
  int launches = 0, fused_products = 0, graph_launches = 0, waits = 0, allocations = 0;
  int uploads = 0, downloads = 0;
  size_t downloaded_bytes = 0;
};
inline Machine machine;

void enqueue(cudaStream_t stream, std::function<void()> work);
bool on_device(const void* first, size_t bytes);

// TF32 keeps 10 bits of the mantissa.
float rounded(float value, bool tf32);

}  // namespace stand_in

template <class Function>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*attributes*/, Function* /*kernel*/) {
  return stand_in::machine.loading;
}

template <class Body, class Count>
cudaError_t cudaLaunchKernel(void (*kernel)(Body, Count), dim3 grid, dim3 block, void** arguments, size_t /*shared*/,
                             cudaStream_t stream) {
  static_assert(std::is_trivially_copyable_v<Body> && sizeof(Body) + sizeof(Count) <= 4096);
  if (grid.x == 0 || grid.x > 0x7FFFFFFF || block.x == 0 || block.x > 1024) return cudaErrorInvalidConfiguration;
  ++stand_in::machine.launches;
  stand_in::enqueue(stream, [=, body = *static_cast<Body*>(arguments[0]), count = *static_cast<Count*>(arguments[1])] {
    blockDim = block;
    // Backwards, since no order is promised.
    for (blockIdx.x = grid.x; blockIdx.x-- > 0;) {
      for (threadIdx.x = block.x; threadIdx.x-- > 0;) kernel(body, count);
    }
  });
  return cudaSuccess;
}
