#include <fmt/format.h>

#include "kernels/batch_norm/reference.hpp"
#include "kernels/common/cuda/on_cuda.hpp"

namespace overlap {
namespace {

constexpr float kOne = 1;
constexpr float kZero = 0;  // as beta, so that repeated calls do not accumulate

/// PyTorch's choice is persistent mode for NHWC, and spatial mode for NCHW.
cudnnBatchNormMode_t cudnn_mode(BatchNormMode mode, Layout layout) {
  const bool persistent =
      mode == BatchNormMode::automatic ? layout == Layout::nhwc : mode == BatchNormMode::persistent;
  return persistent ? CUDNN_BATCHNORM_SPATIAL_PERSISTENT : CUDNN_BATCHNORM_SPATIAL;
}

/// Uses the Ex calls, as PyTorch does.
class CudnnBatchNorm final : public BatchNorm {
 public:
  CudnnBatchNorm(OnCuda& on, const BatchNormSpec& spec, const KernelOptions& options)
      : BatchNorm(on.cudnn().backend, spec),
        handle_(on.cudnn().handle.get()),
        mode_(cudnn_mode(options.bn_mode, spec.layout)),
        operations_(spec.relu ? CUDNN_BATCHNORM_OPS_BN_ACTIVATION : CUDNN_BATCHNORM_OPS_BN) {
    describe_tensors();
    allocate_scratch(on.cudnn().backend);
    require(forward(), "cudnnBatchNormalizationForwardTrainingEx");
    const cudnnStatus_t status = backward();
    // Also when the case is about to be skipped: the forward pass is still using the tensors.
    OVERLAP_CHECK(cudaStreamSynchronize, on.cudnn().backend.stream(Stream::compute));
    require(status, kBackwardName);
  }

  void launch() override { check_status(backward(), kBackwardName); }

 private:
  static constexpr const char* kBackwardName = "cudnnBatchNormalizationBackwardEx";
  void require(cudnnStatus_t status, const char* call) const {
    const bool can_fuse =
        spec_.layout == Layout::nhwc && mode_ == CUDNN_BATCHNORM_SPATIAL_PERSISTENT;
    require_support(
        status, call,
        fmt::format(
            "cuDNN does not support {} on this GPU{}", text_of(spec_),
            spec_.relu && !can_fuse ? " (it fuses ReLU only in NHWC, in persistent mode)" : ""));
  }

  void describe_tensors() {
    data_ = describe_tensor(spec_.layout, spec_.type, {spec_.n, spec_.c, spec_.h, spec_.w});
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
  CudnnTensor data_, channels_;
  Owned<cudnnActivationDescriptor_t, cudnnDestroyActivationDescriptor> relu_;
  std::unique_ptr<Buffer> workspace_, reserve_;
};

const CudaMaker kCudnnBatchNorm(maker<OnCuda, BatchNormSpec, CudnnBatchNorm>());

}  // namespace
}  // namespace overlap
