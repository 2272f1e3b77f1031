// The backend interface on a GPU. Threads take turns on its one stream of kernels.

#include <cstdlib>

#include "engine/core/error.h"
#include "engine/kernels/cuda/tuned.h"

namespace dusknet {
namespace cuda {
namespace {

// A thread for each cell, where the portable kernel has one for each row.
struct DropoutCells {
  Dropout kernel;

  size_t count() const { return kernel.to.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Cell at = kernel.to.cell(i);
    kernel.mask(at, kernel.draws.of(at.n));
  }
};

void run_tuned(const Dropout& kernel, Device& device) { device.launch(DropoutCells{kernel}); }

class CudaBackend final : public Backend {
 public:
  CudaBackend(int number, bool tf32) : number_(number) {
    check(cudaSetDevice(number));
    device_ = std::make_unique<Device>(number, tf32);
  }
  ~CudaBackend() override { cudaSetDevice(number_); }

  void* allocate(size_t bytes) const override { return turn()->allocate(bytes); }
  void release(void* block) const noexcept override {
    const std::lock_guard lock(mutex_);
    cudaSetDevice(number_);
    device_->release(block);
  }
  void upload(void* to, const void* host, size_t bytes) const override { turn()->upload(to, host, bytes); }
  void download(void* host, const void* from, size_t bytes) const override { turn()->download(host, from, bytes); }
  void wait() const override { turn()->wait(); }
  void repeat(std::unique_ptr<Recording>& recording, const std::function<void()>& kernels) const override {
    turn()->repeat(recording, kernels);
  }
  void run(const Kernel& kernel) const override {
    const Turn held = turn();
    std::visit([&](const auto& body) { portable_ ? device_->launch(body) : run_tuned(body, *device_); }, kernel);
  }
  std::unique_ptr<PreparedConvolution> prepare(const FilterShape& shape, int algorithm) const override {
    if (portable_ || device_->plain() || shape.depthwise()) return Backend::prepare(shape, algorithm);
    return std::make_unique<KeptMatrix>(*this, shape);
  }

  // A launch costs the same for one picture as for many. This many pixels are 16 pictures of 416x416.
  int batch_for(Shape picture) const override { return clamped(16 * 416 * 416 / picture.pixels(), 1, 256); }
  std::string name() const override { return device_->name(); }

 private:
  struct Turn {
    std::lock_guard<std::recursive_mutex> lock;

    Device* device;

    Device* operator->() const { return device; }
  };

  // Keeps the filters as the matrix that cuBLAS multiplies by, with batch norm's scale folded in.
  class KeptMatrix final : public PreparedConvolution {
   public:
    KeptMatrix(const CudaBackend& gpu, const FilterShape& shape) : PreparedConvolution(gpu, shape), gpu_(gpu) {}

    void forward(const ConvolutionGeometry& geometry, const View& x, const View& y,
                 const View& residual) const override {
      run_tuned(Convolve{geometry, filters_, x, y, epilogue_, residual}, *gpu_.turn().device, matrix_.data());
    }
    void input_gradient(const ConvolutionGeometry& geometry, const View& dy, const Sink& dx) const override {
      run_tuned(ConvolveBackward{geometry, filters_, dy, dx}, *gpu_.turn().device, matrix_.data());
    }

   private:
    void pack() override {
      float* matrix = matrix_.reserve(gpu_, shape_.values());
      gpu_.turn()->launch(UnpackFilters{shape_, filters_, epilogue_.scale, matrix});
    }

    const CudaBackend& gpu_;
    Buffer<float> matrix_;
  };

  // The earlier device is not made current again: for a thread that had chosen none, that would start up GPU 0.
  Turn turn() const {
    check(cudaSetDevice(number_));
    return {std::lock_guard(mutex_), device_.get()};
  }

  int number_;
  bool portable_ = std::getenv("DUSKNET_CUDA_PORTABLE") != nullptr;  // to tell a tuned kernel's fault from another
  mutable std::recursive_mutex mutex_;
  std::unique_ptr<Device> device_;
};

}  // namespace
}  // namespace cuda

bool built_with_cuda() { return true; }

std::unique_ptr<Backend> cuda_backend(int device, bool tf32) {
  int count = 0;
  int driver = 0;  // as 1000 * major + 10 * minor; it stays 0 if there is none
  cudaDriverGetVersion(&driver);
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver && driver > 0)
    fail(ErrorKind::device, {},
         "the NVIDIA driver is too old: it runs CUDA {}.{}, and this build needs {}; update it, or build with an older "
         "toolkit",
         driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
  if (status != cudaSuccess)
    fail(ErrorKind::device, {}, "no GPU can be used ({}); check the driver with nvidia-smi, or use cpu",
         cudaGetErrorString(status));
  if (device >= count)
    fail(ErrorKind::device, {}, "there is no cuda:{}; this machine has {} GPUs, numbered from 0", device, count);
  return std::make_unique<cuda::CudaBackend>(device, tf32);
}

}  // namespace dusknet
