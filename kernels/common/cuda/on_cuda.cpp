#include "kernels/common/cuda/on_cuda.hpp"

#include <fmt/format.h>

static_assert(CUDNN_VERSION >= 8900, "overlap-bench needs cuDNN 8.9 or newer");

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

void check_status(cudnnStatus_t status, const char* call) {
  if (status != CUDNN_STATUS_SUCCESS)
    fail_device(fmt::format("{} failed: {}", call, cudnnGetErrorString(status)));
}

void require_support(cudnnStatus_t status, const char* call, const std::string& reason) {
#if CUDNN_MAJOR >= 9
  const bool refused = CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED;
#else
  const bool refused = status == CUDNN_STATUS_NOT_SUPPORTED || status == CUDNN_STATUS_ARCH_MISMATCH;
#endif
  if (refused) throw Unsupported(reason);
  check_status(status, call);
}

CudnnContext::CudnnContext(CudaBackend& device) : backend(device) {
  if (const std::string mismatch = cudnn_mismatch(device.describe()); !mismatch.empty())
    throw Unsupported(mismatch);
  OVERLAP_CREATE(handle, cudnnCreate);
  OVERLAP_CHECK(cudnnSetStream, handle.get(), device.stream(Stream::compute));
}

CudnnTensor describe_tensor(Layout layout, DataType type,
                            const std::array<std::int64_t, 4>& extents) {
  CudnnTensor tensor;
  OVERLAP_CREATE(tensor, cudnnCreateTensorDescriptor);
  const auto [n, c, h, w] = extents;
  require_support(cudnnSetTensor4dDescriptor(tensor.get(), cudnn_format(layout), cudnn_type(type),
                                             static_cast<int>(n), static_cast<int>(c),
                                             static_cast<int>(h), static_cast<int>(w)),
                  "cudnnSetTensor4dDescriptor",
                  fmt::format("cuDNN does not support a tensor of {}x{}x{}x{}", n, c, h, w));
  return tensor;
}

cudnnDataType_t cudnn_type(DataType type) {
  if (type == DataType::fp32) return CUDNN_DATA_FLOAT;
  return type == DataType::fp16 ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16;
}

cudnnTensorFormat_t cudnn_format(Layout layout) {
  return layout == Layout::nhwc ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
}

}  // namespace overlap
