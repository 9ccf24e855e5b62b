#pragma once

#include <cublasLt.h>

#include "harness/backend/cuda/cuda_backend.hpp"
#include "harness/backend/workload.hpp"

namespace overlap {

void check_status(cublasStatus_t status, const char* call);

// Hopper's best kernels need this much, and PyTorch gives it.
inline constexpr Bytes kWorkspaceBytes = 32 * kMiB;

/// What the GEMMs on the compute stream share.
struct CublasContext {
  explicit CublasContext(CudaBackend& device);

  CudaBackend& backend;
  Owned<cublasLtHandle_t, cublasLtDestroy> handle;
  std::unique_ptr<Buffer> workspace;
};

}  // namespace overlap
