// The CUDA backend's place in a build without it.

#include "engine/core/error.h"
#include "engine/kernels/backend.h"

namespace dusknet {

bool built_with_cuda() { return false; }

std::unique_ptr<Backend> cuda_backend(int device, bool /*tf32*/) {
  fail(ErrorKind::device, {},
       "cuda:{} is not available: this build has no CUDA backend; rebuild it with 'make CUDA=1', or use cpu", device);
}

}  // namespace dusknet
