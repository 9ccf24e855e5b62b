#pragma once

#include "harness/backend/cuda/cuda_backend.hpp"
#include "harness/backend/workload.hpp"

namespace overlap {

/// cuDNN's and cuBLASLt's kernels, and the loads. The result owns the libraries' handles.
Kernels cuda_kernels(CudaBackend& backend, const UserCode& code = {});

std::map<std::string, std::string> cuda_kernel_versions();

}  // namespace overlap
