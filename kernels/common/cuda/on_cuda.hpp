#pragma once

#include <cublasLt.h>
#include <cudnn.h>
#include <optional>

#include "harness/backend/cuda/cuda_backend.hpp"
#include "harness/backend/workload.hpp"
#include "kernels/common/reference.hpp"
#include "kernels/common/shape.hpp"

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

void check_status(cudnnStatus_t status, const char* call);

/// For set-up, where "not supported" skips the case with that `reason`.
void require_support(cudnnStatus_t status, const char* call, const std::string& reason);

/// A handle whose work goes to the compute stream.
struct CudnnContext {
  /// Throws Unsupported.
  explicit CudnnContext(CudaBackend& device);

  CudaBackend& backend;
  Owned<cudnnHandle_t, cudnnDestroy> handle;
};

using CudnnTensor = Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;

/// The extents are N, C, H and W in both layouts. Throws Unsupported.
CudnnTensor describe_tensor(Layout layout, DataType type,
                            const std::array<std::int64_t, 4>& extents);

cudnnDataType_t cudnn_type(DataType type);
cudnnTensorFormat_t cudnn_format(Layout layout);

/// What the GPU's kernels share.
struct OnCuda {
  CudaBackend& backend;
  ElementLauncher launch;
  UserCode code;
  CublasContext cublas{backend};
  std::optional<CudnnContext> made_cudnn = {};

  /// Made for its first kernel, so that a cuDNN that cannot run here costs no GEMM.
  CudnnContext& cudnn() { return made_cudnn ? *made_cudnn : made_cudnn.emplace(backend); }
};

using CudaMaker = Registered<Maker<OnCuda>>;

}  // namespace overlap
