// cuBLAS and cuBLASLt, loaded at their first call. Linking them would cost every run on the CPU 0.14 s and 200 MB.
#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>

#include <memory>

namespace dusknet::cuda {

#ifdef __CUDACC__
// Throws if the library or the function is missing.
void* find_in_cublas(const char* name);

// The name passes through a second macro, so that cublas_v2.h can first add its _v2.
#define DUSK_QUOTED(name) #name
#define DUSK_CUBLAS(function)                                                                               \
  [] {                                                                                                      \
    static const auto found = reinterpret_cast<decltype(&function)>(find_in_cublas(DUSK_QUOTED(function))); \
    return found;                                                                                           \
  }()
#else
#define DUSK_CUBLAS(function) function  // the stand-in's
#endif

struct CublasReleaser {
  void operator()(cublasHandle_t handle) const { DUSK_CUBLAS(cublasDestroy)(handle); }
  void operator()(cublasLtHandle_t handle) const { DUSK_CUBLAS(cublasLtDestroy)(handle); }
  void operator()(cublasLtMatrixLayout_t layout) const { DUSK_CUBLAS(cublasLtMatrixLayoutDestroy)(layout); }
  void operator()(cublasLtMatmulDesc_t product) const { DUSK_CUBLAS(cublasLtMatmulDescDestroy)(product); }
  void operator()(cublasLtMatmulPreference_t wishes) const { DUSK_CUBLAS(cublasLtMatmulPreferenceDestroy)(wishes); }
};
template <class Handle>
using OwnedByCublas = std::unique_ptr<std::remove_pointer_t<Handle>, CublasReleaser>;

}  // namespace dusknet::cuda
