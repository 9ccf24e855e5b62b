#pragma once

#include <cudnn.h>

#include "harness/backend/cuda/cuda_backend.hpp"
#include "harness/backend/workload.hpp"

namespace overlap {

void check_status(cudnnStatus_t status, const char* call);

/// A handle whose work goes to the compute lane.
struct CudnnContext {
  explicit CudnnContext(CudaBackend& device);

  CudaBackend& backend;
  Owned<cudnnHandle_t, cudnnDestroy> handle;
};

std::unique_ptr<Workload> make_cudnn_batch_norm(CudnnContext& context, const BatchNormSpec& spec);

}  // namespace overlap
