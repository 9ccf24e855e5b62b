#include "kernels/cuda/cudnn_batch_norm.hpp"

#include <fmt/format.h>

#include "kernels/batch_norm.hpp"

static_assert(CUDNN_VERSION >= 8900, "overlap-bench needs cuDNN 8.9 or newer");

namespace overlap {
namespace {

constexpr float kOne = 1;
constexpr float kZero = 0;  // as beta, so that repeated calls do not accumulate

cudnnDataType_t cudnn_type(DataType type) {
  if (type == DataType::fp32) return CUDNN_DATA_FLOAT;
  return type == DataType::fp16 ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16;
}

bool is_not_supported(cudnnStatus_t status) {
#if CUDNN_MAJOR >= 9
  return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED;
#else
  return status == CUDNN_STATUS_NOT_SUPPORTED || status == CUDNN_STATUS_ARCH_MISMATCH;
#endif
}

/// Makes PyTorch's choices: the Ex calls, persistent mode for NHWC and spatial mode for NCHW.
class CudnnBatchNorm final : public BatchNorm {
 public:
  CudnnBatchNorm(CudnnContext& context, const BatchNormSpec& spec)
      : BatchNorm(context.backend, spec),
        handle_(context.handle.get()),
        mode_(spec.layout == Layout::nhwc ? CUDNN_BATCHNORM_SPATIAL_PERSISTENT
                                          : CUDNN_BATCHNORM_SPATIAL),
        operations_(spec.relu ? CUDNN_BATCHNORM_OPS_BN_ACTIVATION : CUDNN_BATCHNORM_OPS_BN) {
    describe_tensors();
    allocate_scratch(context.backend);
    require(forward(), "cudnnBatchNormalizationForwardTrainingEx");
    const cudnnStatus_t status = backward();
    // Also when the case is about to be skipped: the forward pass is still using the tensors.
    OVERLAP_CHECK(cudaStreamSynchronize, context.backend.stream(Lane::compute));
    require(status, kBackwardName);
  }

  void launch() override { check_status(backward(), kBackwardName); }

 private:
  static constexpr const char* kBackwardName = "cudnnBatchNormalizationBackwardEx";
  using Tensor = Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;

  /// During set-up, "not supported" skips the case.
  void require(cudnnStatus_t status, const char* call) const {
    if (is_not_supported(status)) {
      throw Unsupported(fmt::format(
          "cuDNN does not support {} on this GPU{}", format_compute(spec_),
          spec_.relu && spec_.layout == Layout::nchw ? " (it fuses ReLU only in NHWC)" : ""));
    }
    check_status(status, call);
  }

  void describe_tensors() {
    OVERLAP_CREATE(data_, cudnnCreateTensorDescriptor);
    require(cudnnSetTensor4dDescriptor(
                data_.get(), spec_.layout == Layout::nhwc ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW,
                cudnn_type(spec_.type), static_cast<int>(spec_.n), static_cast<int>(spec_.c),
                static_cast<int>(spec_.h), static_cast<int>(spec_.w)),
            "cudnnSetTensor4dDescriptor");
    OVERLAP_CREATE(channels_, cudnnCreateTensorDescriptor);
    OVERLAP_CHECK(cudnnDeriveBNTensorDescriptor, channels_.get(), data_.get(), mode_);
    if (spec_.relu) {
      OVERLAP_CREATE(relu_, cudnnCreateActivationDescriptor);
      OVERLAP_CHECK(cudnnSetActivationDescriptor, relu_.get(), CUDNN_ACTIVATION_RELU,
                    CUDNN_PROPAGATE_NAN, 0.0);
    }
  }

  // With less than the queried sizes, cuDNN falls back to another kernel without saying so.
  void allocate_scratch(Backend& backend) {
    std::size_t forward_bytes = 0;
    std::size_t backward_bytes = 0;
    std::size_t reserve_bytes = 0;
    require(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(
                handle_, mode_, operations_, data_.get(), nullptr, data_.get(), channels_.get(),
                relu_.get(), &forward_bytes),
            "cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize");
    require(cudnnGetBatchNormalizationBackwardExWorkspaceSize(
                handle_, mode_, operations_, data_.get(), data_.get(), data_.get(), nullptr,
                data_.get(), channels_.get(), relu_.get(), &backward_bytes),
            "cudnnGetBatchNormalizationBackwardExWorkspaceSize");
    require(cudnnGetBatchNormalizationTrainingExReserveSpaceSize(
                handle_, mode_, operations_, relu_.get(), data_.get(), &reserve_bytes),
            "cudnnGetBatchNormalizationTrainingExReserveSpaceSize");
    workspace_ = backend.allocate(std::max(forward_bytes, backward_bytes));
    reserve_ = backend.allocate(reserve_bytes);
  }

  cudnnStatus_t forward() {
    return cudnnBatchNormalizationForwardTrainingEx(
        handle_, mode_, operations_, &kOne, &kZero, data_.get(), x_->data(), nullptr, nullptr,
        data_.get(), y_->data(), channels_.get(), scale_->data(), bias_->data(), 1.0, nullptr,
        nullptr, kEpsilon, saved_mean_->data(), saved_spread_->data(), relu_.get(),
        workspace_->data(), workspace_->size(), reserve_->data(), reserve_->size());
  }

  cudnnStatus_t backward() {
    const LibraryCall call(kBackwardName);
    const bool fused = spec_.relu;  // only then are y and the bias read
    return cudnnBatchNormalizationBackwardEx(
        handle_, mode_, operations_, &kOne, &kZero, &kOne, &kZero, data_.get(), x_->data(),
        fused ? data_.get() : nullptr, fused ? y_->data() : nullptr, data_.get(), dy_->data(),
        nullptr, nullptr, data_.get(), dx_->data(), channels_.get(), scale_->data(),
        fused ? bias_->data() : nullptr, dscale_->data(), dbias_->data(), kEpsilon,
        saved_mean_->data(), saved_spread_->data(), relu_.get(), workspace_->data(),
        workspace_->size(), reserve_->data(), reserve_->size());
  }

  cudnnHandle_t handle_;
  cudnnBatchNormMode_t mode_;
  cudnnBatchNormOps_t operations_;
  Tensor data_, channels_;
  Owned<cudnnActivationDescriptor_t, cudnnDestroyActivationDescriptor> relu_;
  std::unique_ptr<Buffer> workspace_, reserve_;
};

}  // namespace

void check_status(cudnnStatus_t status, const char* call) {
  if (status != CUDNN_STATUS_SUCCESS) {
    fail_device(fmt::format("{} failed: {}", call, cudnnGetErrorString(status)));
  }
}

CudnnContext::CudnnContext(CudaBackend& device) : backend(device) {
  OVERLAP_CREATE(handle, cudnnCreate);
  OVERLAP_CHECK(cudnnSetStream, handle.get(), device.stream(Lane::compute));
}

std::unique_ptr<Workload> make_cudnn_batch_norm(CudnnContext& context, const BatchNormSpec& spec) {
  return std::make_unique<CudnnBatchNorm>(context, spec);
}

}  // namespace overlap
