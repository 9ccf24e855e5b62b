#include <fmt/format.h>

#include "kernels/common/cuda/on_cuda.hpp"
#include "kernels/convolution/reference.hpp"

namespace overlap {
namespace {

constexpr float kOne = 1;
constexpr float kZero = 0;
constexpr Bytes kMostWorkspaceBytes = 512 * kMiB;

using ConvolutionDescriptor =
    Owned<cudnnConvolutionDescriptor_t, cudnnDestroyConvolutionDescriptor>;

/// One of the two gradients. Each may need another math type, which is part of the descriptor.
template <typename Choice>
struct Pass {
  ConvolutionDescriptor operation;
  Choice choice{};
};

/// Takes the heuristics' first algorithms, as PyTorch does without cudnn.benchmark. It accumulates
/// in fp32.
class CudnnConvolution final : public Convolution {
 public:
  CudnnConvolution(OnCuda& on, const ConvSpec& spec)
      : Convolution(on.cudnn().backend, spec),
        handle_(on.cudnn().handle.get()),
        has_tf32_(on.backend.has_tf32()),
        input_(describe_tensor(spec.layout, spec.precision.type, {spec.n, spec.c, spec.h, spec.w})),
        output_(describe_tensor(spec.layout, spec.precision.type,
                                {spec.n, spec.k, spec.out_h(), spec.out_w()})) {
    OVERLAP_CREATE(filters_, cudnnCreateFilterDescriptor);
    OVERLAP_CHECK(cudnnSetFilter4dDescriptor, filters_.get(), cudnn_type(spec.precision.type),
                  cudnn_format(spec.layout), static_cast<int>(spec.k), static_cast<int>(spec.c),
                  static_cast<int>(spec.r), static_cast<int>(spec.s));
    choose(to_data_, "cudnnGetConvolutionBackwardDataAlgorithm_v7",
           cudnnGetConvolutionBackwardDataAlgorithm_v7,
           cudnnGetConvolutionBackwardDataWorkspaceSize, filters_.get(), input_.get());
    choose(to_weights_, "cudnnGetConvolutionBackwardFilterAlgorithm_v7",
           cudnnGetConvolutionBackwardFilterAlgorithm_v7,
           cudnnGetConvolutionBackwardFilterWorkspaceSize, input_.get(), filters_.get());
    const Bytes workspace_bytes = std::max(to_data_.choice.memory, to_weights_.choice.memory);
    require_memory(on.cudnn().backend, workspace_bytes);
    workspace_ = on.cudnn().backend.allocate(workspace_bytes);
    const cudnnStatus_t data = run_to_data();
    const cudnnStatus_t weights = run_to_weights();
    OVERLAP_CHECK(cudaStreamSynchronize, on.cudnn().backend.stream(Stream::compute));
    require_support(data, kToData, refusal());
    require_support(weights, kToWeights, refusal());
  }

  void launch() override {
    check_status(run_to_data(), kToData);
    check_status(run_to_weights(), kToWeights);
  }

  std::vector<std::string> notes() const override { return spec_.precision.notes(has_tf32_); }

 private:
  static constexpr const char* kToData = "cudnnConvolutionBackwardData";
  static constexpr const char* kToWeights = "cudnnConvolutionBackwardFilter";

  std::string refusal() const {
    return fmt::format("cuDNN does not support {} on this GPU", text_of(spec_));
  }

  /// `given` and `wanted` describe the pass's other input, and its output.
  template <typename Choice>
  void choose(Pass<Choice>& pass, const char* name, auto rank_algorithms, auto size_workspace,
              auto given, auto wanted) {
    OVERLAP_CREATE(pass.operation, cudnnCreateConvolutionDescriptor);
    cudnnConvolutionDescriptor_t operation = pass.operation.get();
    const auto stride = static_cast<int>(spec_.stride);
    OVERLAP_CHECK(cudnnSetConvolution2dDescriptor, operation, static_cast<int>(spec_.r / 2),
                  static_cast<int>(spec_.s / 2), stride, stride, 1, 1, CUDNN_CROSS_CORRELATION,
                  CUDNN_DATA_FLOAT);
    // For fp32 data, the default math is TF32, and never a conversion to fp16.
    const bool is_fp32 = spec_.precision.type == DataType::fp32;
    const cudnnMathType_t fp32_math = spec_.precision.tf32 ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH;
    OVERLAP_CHECK(cudnnSetConvolutionMathType, operation,
                  is_fp32 ? fp32_math : CUDNN_TENSOR_OP_MATH);
    std::array<Choice, 16> choices{};
    int found = 0;
    require_support(rank_algorithms(handle_, given, output_.get(), operation, wanted,
                                    static_cast<int>(choices.size()), &found, choices.data()),
                    name, refusal());
    for (Choice choice : std::span(choices).first(static_cast<std::size_t>(found))) {
      if (choice.status != CUDNN_STATUS_SUCCESS) continue;
      if (!is_fp32) OVERLAP_CHECK(cudnnSetConvolutionMathType, operation, choice.mathType);
      // The heuristics' own figure can be too small.
      const cudnnStatus_t sized = size_workspace(handle_, given, output_.get(), operation, wanted,
                                                 choice.algo, &choice.memory);
      pass.choice = choice;
      if (sized == CUDNN_STATUS_SUCCESS && choice.memory <= kMostWorkspaceBytes) return;
    }
    throw Unsupported(refusal());
  }

  cudnnStatus_t run_to_data() {
    const LibraryCall call(kToData);
    return cudnnConvolutionBackwardData(handle_, &kOne, filters_.get(), w_->data(), output_.get(),
                                        dy_->data(), to_data_.operation.get(), to_data_.choice.algo,
                                        workspace_->data(), workspace_->size(), &kZero,
                                        input_.get(), dx_->data());
  }

  cudnnStatus_t run_to_weights() {
    const LibraryCall call(kToWeights);
    return cudnnConvolutionBackwardFilter(handle_, &kOne, input_.get(), x_->data(), output_.get(),
                                          dy_->data(), to_weights_.operation.get(),
                                          to_weights_.choice.algo, workspace_->data(),
                                          workspace_->size(), &kZero, filters_.get(), dw_->data());
  }

  cudnnHandle_t handle_;
  bool has_tf32_;
  CudnnTensor input_, output_;
  Owned<cudnnFilterDescriptor_t, cudnnDestroyFilterDescriptor> filters_;
  Pass<cudnnConvolutionBwdDataAlgoPerf_t> to_data_;
  Pass<cudnnConvolutionBwdFilterAlgoPerf_t> to_weights_;
  std::unique_ptr<Buffer> workspace_;
};

const CudaMaker kCudnnConvolution(maker<OnCuda, ConvSpec, CudnnConvolution>());

}  // namespace
}  // namespace overlap
