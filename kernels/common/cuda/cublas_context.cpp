#include "kernels/common/cuda/cublas_context.hpp"

#include <fmt/format.h>

namespace overlap {

void check_status(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    fail_device(fmt::format("{} failed: {}", call, cublasLtGetStatusName(status)));
  }
}

CublasContext::CublasContext(CudaBackend& device)
    : backend(device), workspace(device.allocate(kWorkspaceBytes)) {
  OVERLAP_CREATE(handle, cublasLtCreate);
}

}  // namespace overlap
