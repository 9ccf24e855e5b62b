#include "harness/backend/cuda/cuda_check.hpp"

#include <fmt/format.h>

#include "harness/base/errors.hpp"

namespace overlap {

void fail_device(const std::string& message) {
  device_abandoned = true;
  throw RunError(message);
}

void check_status(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  const bool out_of_memory = status == cudaErrorMemoryAllocation;
  fail_device(fmt::format("{} failed: {} ({}){}", call, cudaGetErrorString(status),
                          cudaGetErrorName(status),
                          out_of_memory ? ". Free the GPU, or lower --total or the shape" : ""));
}

}  // namespace overlap
