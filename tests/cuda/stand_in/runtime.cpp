#include <sys/mman.h>

#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "cuda_runtime.h"

struct StandInGraph {
  std::vector<std::function<void()>> work;
};

struct StandInStream {
  std::deque<std::function<void()>> waiting;
  size_t done = 0;
  std::optional<StandInGraph> capture;
};

struct StandInEvent {
  StandInStream* stream = nullptr;
  size_t position = 0;
};

namespace {

using Blocks = std::map<const char*, size_t>;

constexpr size_t kDeviceBytes = size_t{1} << 30, kAlignment = 256;

std::recursive_mutex mutex;
Blocks device_blocks, pinned_blocks;
std::set<StandInStream*> streams;
thread_local StandInStream* capturing = nullptr;
thread_local bool capture_spoiled = false;
int runs_under_way = 0;

char* device_memory() {
  static void* memory = mmap(nullptr, kDeviceBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return static_cast<char*>(memory);
}

bool holds(const Blocks& blocks, const void* first, size_t bytes) {
  auto block = blocks.upper_bound(static_cast<const char*>(first));
  return block != blocks.begin() && (--block, static_cast<const char*>(first) + bytes <= block->first + block->second);
}

// Changing the protection takes time for every page that was ever touched, so it stops at the last block.
size_t bytes_in_use() {
  return device_blocks.empty() ? 0 : device_blocks.rbegin()->first + device_blocks.rbegin()->second - device_memory();
}

struct Exposed {
  Exposed() {
    if (runs_under_way++ == 0) mprotect(device_memory(), bytes_in_use(), PROT_READ | PROT_WRITE);
  }
  ~Exposed() {
    if (--runs_under_way == 0) mprotect(device_memory(), bytes_in_use(), PROT_NONE);
  }
};

void run_until(StandInStream* stream, size_t position) {
  if (!streams.contains(stream) || stream->done >= position) return;
  const Exposed exposed;
  for (; stream->done < position; ++stream->done, stream->waiting.pop_front()) stream->waiting.front()();
}

size_t end_of(const StandInStream* stream) { return stream->done + stream->waiting.size(); }

// For the calls that allocate or wait.
template <class Action>
cudaError_t outside_capture(const Action& action) {
  const std::lock_guard lock(mutex);
  if (capturing == nullptr) return action();
  capture_spoiled = true;
  return cudaErrorStreamCaptureUnsupported;
}

template <class T>
cudaError_t give(T* to, T value) {
  *to = value;
  return cudaSuccess;
}

}  // namespace

void stand_in::enqueue(cudaStream_t stream, std::function<void()> work) {
  const std::lock_guard lock(mutex);
  if (stream->capture) return stream->capture->work.push_back(std::move(work));
  stream->waiting.push_back(std::move(work));
}

bool stand_in::on_device(const void* first, size_t bytes) {
  const std::lock_guard lock(mutex);
  return holds(device_blocks, first, bytes);
}

const char* cudaGetErrorString(cudaError_t status) {
  constexpr const char* kTexts[] = {"no error",
                                    "invalid argument",
                                    "out of memory",
                                    "invalid configuration",
                                    "no driver",
                                    "not permitted during capture",
                                    "the capture was spoiled",
                                    "no kernel image",
                                    "invalid function",
                                    "unsupported PTX"};
  return kTexts[status];
}

cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaGetDeviceCount(int* count) {
  return stand_in::machine.gpus > 0 && stand_in::machine.driver >= CUDART_VERSION ? give(count, stand_in::machine.gpus)
                                                                                  : cudaErrorInsufficientDriver;
}
cudaError_t cudaDriverGetVersion(int* version) {
  return give(version, stand_in::machine.gpus > 0 ? stand_in::machine.driver : 0);
}

cudaError_t cudaSetDevice(int device) { return device < stand_in::machine.gpus ? cudaSuccess : cudaErrorInvalidValue; }
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  return give(properties, {"stand-in", stand_in::machine.reported_bytes, stand_in::machine.capability / 10,
                           stand_in::machine.capability % 10});
}
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) { return give(free, *total = kDeviceBytes); }

cudaError_t cudaMalloc(void** block, size_t bytes) {
  return outside_capture([&] {
    size_t offset = 0;
    for (const auto& [start, size] : device_blocks) {
      if (offset + bytes <= static_cast<size_t>(start - device_memory())) break;
      offset = (start - device_memory() + size) / kAlignment * kAlignment + kAlignment;
    }
    if (offset + bytes > kDeviceBytes) return cudaErrorMemoryAllocation;
    ++stand_in::machine.allocations;
    device_blocks[device_memory() + offset] = bytes;
    const Exposed exposed;
    return give(block, std::memset(device_memory() + offset, 0xFF,
                                   bytes > 1 << 24 ? 0 : bytes));  // NaNs, for whoever expects zeros
  });
}

cudaError_t cudaFree(void* block) {
  return outside_capture([&] {
    const auto found = device_blocks.find(static_cast<char*>(block));
    if (found == device_blocks.end()) return cudaErrorInvalidValue;
    const Exposed exposed;
    std::memset(block, 0xFF, found->second > 1 << 24 ? 0 : found->second);
    device_blocks.erase(found);
    return cudaSuccess;
  });
}

cudaError_t cudaHostAlloc(void** block, size_t bytes, unsigned /*flags*/) {
  return outside_capture([&] {
    char* memory = new char[bytes];
    pinned_blocks[memory] = bytes;
    return give<void*>(block, memory);
  });
}

cudaError_t cudaFreeHost(void* block) {
  return outside_capture([&] {
    if (pinned_blocks.erase(static_cast<char*>(block)) == 0) return cudaErrorInvalidValue;
    delete[] static_cast<char*>(block);
    return cudaSuccess;
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  if (!stand_in::on_device(to, bytes)) return cudaErrorInvalidValue;
  stand_in::enqueue(stream, [=] { std::memset(to, value, bytes); });
  return cudaSuccess;
}

// A real runtime takes pageable memory too, but then stalls.
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  const std::lock_guard lock(mutex);
  if (!holds(kind == cudaMemcpyDeviceToHost ? pinned_blocks : device_blocks, to, bytes) ||
      !holds(kind == cudaMemcpyHostToDevice ? pinned_blocks : device_blocks, from, bytes))
    return cudaErrorInvalidValue;
  stand_in::machine.uploads += kind == cudaMemcpyHostToDevice ? 1 : 0;
  stand_in::machine.downloads += kind == cudaMemcpyDeviceToHost ? 1 : 0;
  stand_in::machine.downloaded_bytes += kind == cudaMemcpyDeviceToHost ? bytes : 0;
  stand_in::enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return outside_capture([&] { return give(stream, *streams.insert(new StandInStream).first); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return outside_capture([&] {
    run_until(stream, end_of(stream));
    streams.erase(stream);
    delete stream;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return outside_capture([&] {
    ++stand_in::machine.waits;
    run_until(stream, end_of(stream));
    return cudaSuccess;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return outside_capture([&] {
    stand_in::enqueue(stream, [mark = *event] { run_until(mark.stream, mark.position); });
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) { return give(event, new StandInEvent); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return outside_capture([&] { return give(event, {stream, end_of(stream)}); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return outside_capture([&] {
    run_until(event->stream, event->position);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return outside_capture([&] {
    stream->capture.emplace();
    capture_spoiled = false;
    return give(&capturing, stream);
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const std::lock_guard lock(mutex);
  if (std::exchange(capturing, nullptr) != stream) return cudaErrorInvalidValue;
  *graph = capture_spoiled ? nullptr : new StandInGraph(*stream->capture);
  stream->capture.reset();
  return capture_spoiled ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  return give(executable, new StandInGraph(*graph));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return outside_capture([&] {
    ++stand_in::machine.graph_launches;
    for (const std::function<void()>& work : executable->work) stand_in::enqueue(stream, work);
    return cudaSuccess;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return cudaGraphDestroy(executable); }
