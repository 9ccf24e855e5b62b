#pragma once

#include <cudnn.h>

#include "harness/backend/cuda/cuda_backend.hpp"
#include "harness/backend/workload.hpp"
#include "kernels/common/shape.hpp"

namespace overlap {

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

}  // namespace overlap
