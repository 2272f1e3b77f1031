// A matrix product that adds its bias, and a ReLU or a residual, as it stores. Every call to cuBLASLt is made here.

#include <cstdint>

#include "engine/kernels/cuda/device.h"

namespace dusknet::cuda {
namespace {

using Layout = OwnedByCublas<cublasLtMatrixLayout_t>;

template <class T>
Layout layout_of(const Matrix<T>& matrix, int rows, int columns) {
  cublasLtMatrixLayout_t layout = nullptr;
  check(DUSK_CUBLAS(cublasLtMatrixLayoutCreate)(&layout, CUDA_R_32F, rows, columns,
                                                static_cast<std::int64_t>(matrix.leading)));
  return Layout(layout);
}

}  // namespace

bool Device::multiply_fused(int m, int n, int k, Matrix<const float> a, Matrix<const float> b, Matrix<float> d,
                            const ProductEpilogue& epilogue) {
  const Matrix<float> c = epilogue.residual.data != nullptr ? epilogue.residual : d;
  if (!is_aligned(a) || !is_aligned(b) || !is_aligned(c) || !is_aligned(d) ||
      !is_aligned(Matrix<const float>{epilogue.bias, 0, 0}))
    return false;
  cublasLtMatmulDesc_t product = nullptr;
  check(DUSK_CUBLAS(cublasLtMatmulDescCreate)(&product, tf32_ ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
                                              CUDA_R_32F));
  const OwnedByCublas<cublasLtMatmulDesc_t> owned_product(product);
  const std::uint32_t kind = epilogue.relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
  check(DUSK_CUBLAS(cublasLtMatmulDescSetAttribute)(product, CUBLASLT_MATMUL_DESC_EPILOGUE, &kind, sizeof kind));
  check(DUSK_CUBLAS(cublasLtMatmulDescSetAttribute)(product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &epilogue.bias,
                                                    sizeof epilogue.bias));

  // Left alone, the search assumes matrices aligned to 256 bytes, which views of wider tensors are not.
  cublasLtMatmulPreference_t wishes = nullptr;
  check(DUSK_CUBLAS(cublasLtMatmulPreferenceCreate)(&wishes));
  const OwnedByCublas<cublasLtMatmulPreference_t> owned_wishes(wishes);
  const std::uint64_t workspace_bytes = kBlasWorkspace;
  const std::uint32_t alignment = sizeof(Quad);
  check(DUSK_CUBLAS(cublasLtMatmulPreferenceSetAttribute)(wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                          &workspace_bytes, sizeof workspace_bytes));
  for (const auto matrix : {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                            CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
    check(DUSK_CUBLAS(cublasLtMatmulPreferenceSetAttribute)(wishes, matrix, &alignment, sizeof alignment));

  const Layout a_layout = layout_of(a, m, k), b_layout = layout_of(b, k, n), c_layout = layout_of(c, m, n),
               d_layout = layout_of(d, m, n);
  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  const cublasStatus_t search =
      DUSK_CUBLAS(cublasLtMatmulAlgoGetHeuristic)(light_blas_.get(), product, a_layout.get(), b_layout.get(),
                                                  c_layout.get(), d_layout.get(), wishes, 1, &best, &found);
  if (search != CUBLAS_STATUS_SUCCESS || found == 0 || best.state != CUBLAS_STATUS_SUCCESS) return false;

  // The workspace is cuBLAS's too. Both use it on one stream, and so in turn. A refusal has written nothing, and a
  // fault of the device comes again in the plain product.
  const float alpha = 1, beta = epilogue.residual.data != nullptr ? 1 : 0;
  const cublasStatus_t status = DUSK_CUBLAS(cublasLtMatmul)(
      light_blas_.get(), product, &alpha, a.data, a_layout.get(), b.data, b_layout.get(), &beta, c.data, c_layout.get(),
      d.data, d_layout.get(), &best.algo, blas_workspace_.get(), kBlasWorkspace, compute_.get());
  return status == CUBLAS_STATUS_SUCCESS;
}

}  // namespace dusknet::cuda
