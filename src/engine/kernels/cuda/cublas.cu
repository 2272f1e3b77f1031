#ifdef __CUDACC__

#include <dlfcn.h>

#include "engine/core/error.h"
#include "engine/kernels/cuda/cublas.h"

namespace dusknet::cuda {
namespace {

// From wherever the loader looks, or else from the toolkit that this was built with. It brings cuBLASLt with it.
void* open_cublas() {
  const std::string name = formatted("libcublas.so.{}", CUBLAS_VER_MAJOR);
  for (const std::string& path : {name, formatted("{}/{}", DUSKNET_CUDA_LIBRARIES, name)}) {
    if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  }
  fail(ErrorKind::device, {}, "cuBLAS cannot be loaded ({}); install it, or add the folder of {} to LD_LIBRARY_PATH",
       dlerror(), name);
}

}  // namespace

void* find_in_cublas(const char* name) {
  static void* const library = open_cublas();
  void* function = dlsym(library, name);
  if (function == nullptr) fail(ErrorKind::device, {}, "this cuBLAS has no {}; install a later one", name);
  return function;
}

}  // namespace dusknet::cuda

#endif
