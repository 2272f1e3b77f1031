#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "cublasLt.h"

struct StandInLightBlas {};
struct StandInProduct {
  bool tf32;
  std::uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const float* bias = nullptr;
};
struct StandInLayout {
  size_t rows, columns, leading;
};

namespace {

using Refusal = stand_in::Machine::Refusal;

cublasStatus_t status_of(bool valid) { return valid ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE; }

template <class T>
cublasStatus_t made(T** handle, T value) {
  *handle = new T(value);
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t destroyed(T* handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set_attribute(void* to, size_t own_bytes, const void* value, size_t bytes) {
  if (bytes == own_bytes) std::memcpy(to, value, bytes);
  return status_of(bytes == own_bytes);
}

bool fits(const void* data, const StandInLayout& layout, size_t alignment) {
  return (reinterpret_cast<std::uintptr_t>(data) | layout.leading * sizeof(float)) % alignment == 0 &&
         layout.leading >= layout.rows &&
         stand_in::on_device(data, ((layout.columns - 1) * layout.leading + layout.rows) * sizeof(float));
}

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return made(handle, {}); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroyed(handle); }
cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType /*type*/, std::uint64_t rows,
                                          std::uint64_t columns, std::int64_t leading) {
  return made(layout, {rows, columns, static_cast<size_t>(leading)});
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return destroyed(layout); }
cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* product, cublasComputeType_t compute,
                                        cudaDataType /*scale*/) {
  return made(product, {compute == CUBLAS_COMPUTE_32F_FAST_TF32});
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t product) { return destroyed(product); }
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* wishes) { return made(wishes, {}); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t wishes) { return destroyed(wishes); }

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t product, cublasLtMatmulDescAttributes_t name,
                                              const void* value, size_t bytes) {
  return name == CUBLASLT_MATMUL_DESC_EPILOGUE
             ? set_attribute(&product->epilogue, sizeof(std::uint32_t), value, bytes)
             : set_attribute(static_cast<void*>(&product->bias), sizeof(void*), value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t wishes,
                                                    cublasLtMatmulPreferenceAttributes_t name, const void* value,
                                                    size_t bytes) {
  return name == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES
             ? set_attribute(&wishes->workspace_bytes, sizeof(std::uint64_t), value, bytes)
             : set_attribute(&wishes->alignments[name], sizeof(std::uint32_t), value, bytes);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t /*product*/,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t wishes, int wanted,
                                              cublasLtMatmulHeuristicResult_t* results, int* found) {
  const Refusal refusal = stand_in::machine.refusal;
  if (refusal == Refusal::search) return CUBLAS_STATUS_INVALID_VALUE;
  *found = refusal == Refusal::nothing_found ? 0 : 1;
  results[0] = {*wishes, refusal == Refusal::state ? CUBLAS_STATUS_NOT_SUPPORTED : CUBLAS_STATUS_SUCCESS};
  if (wanted <= 0 || a->columns != b->rows || a->rows != d->rows || b->columns != d->columns || c->rows != d->rows ||
      c->columns != d->columns)
    std::abort();  // the backend would take an error for a refusal, and hide its own misuse
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t product, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                              cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algo, void* workspace, size_t workspace_bytes,
                              cudaStream_t stream) {
  if (!fits(a, *a_layout, algo->alignments[0]) || !fits(b, *b_layout, algo->alignments[1]) ||
      !fits(c, *c_layout, algo->alignments[2]) || !fits(d, *d_layout, algo->alignments[3]) ||
      workspace_bytes < algo->workspace_bytes || !fits(workspace, {1, 1, 64}, 256) ||
      !stand_in::on_device(product->bias, d_layout->rows * sizeof(float)) ||
      (c == d && c_layout->leading != d_layout->leading))
    std::abort();
  if (stand_in::machine.refusal == Refusal::product) return CUBLAS_STATUS_NOT_SUPPORTED;
  ++stand_in::machine.fused_products;
  const auto floats = [](const void* data) { return static_cast<const float*>(data); };
  stand_in::enqueue(stream, [=, how = *product, left = *a_layout, right = *b_layout, added = *c_layout, out = *d_layout,
                             scale = *floats(alpha), kept = *floats(beta)] {
    for (size_t j = 0; j < out.columns; ++j) {
      for (size_t i = 0; i < out.rows; ++i) {
        float sum = 0;
        for (size_t l = 0; l < left.columns; ++l)
          sum += stand_in::rounded(floats(a)[i + l * left.leading], how.tf32) *
                 stand_in::rounded(floats(b)[l + j * right.leading], how.tf32);
        sum = scale * sum + (kept == 0 ? 0 : kept * floats(c)[i + j * added.leading]) + how.bias[i];
        static_cast<float*>(d)[i + j * out.leading] =
            how.epilogue == CUBLASLT_EPILOGUE_RELU_BIAS ? std::max(sum, 0.0F) : sum;
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}
