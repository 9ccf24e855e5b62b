#pragma once

#include <cublasLt.h>

#include "harness/backend/cuda/cuda_backend.hpp"
#include "harness/backend/workload.hpp"

namespace overlap::inline kernels {

void check_status(cublasStatus_t status, const char* call);

/// What the GEMMs on the compute lane share.
struct CublasContext {
  explicit CublasContext(CudaBackend& device);

  CudaBackend& backend;
  Owned<cublasLtHandle_t, cublasLtDestroy> handle;
  std::unique_ptr<Buffer> workspace;
};

std::unique_ptr<Workload> make_cublas_gemm(CublasContext& context, const GemmSpec& spec,
                                           int sm_carveout);

}  // namespace overlap::inline kernels
