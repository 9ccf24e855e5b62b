#include <fmt/format.h>

#include "kernels/common/cuda/on_cuda.hpp"
#include "kernels/gemm/reference.hpp"

namespace overlap {
namespace {

using MatrixLayout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

cudaDataType cublas_type(DataType type) {
  switch (type) {
    case DataType::fp16: return CUDA_R_16F;
    case DataType::bf16: return CUDA_R_16BF;
    case DataType::fp8: return CUDA_R_8F_E4M3;
    case DataType::fp32: break;
  }
  return CUDA_R_32F;
}

/// cuBLASLt is column-major, where a row-major matrix reads as its transpose.
MatrixLayout transposed_layout(DataType type, std::int64_t rows, std::int64_t columns) {
  MatrixLayout layout;
  OVERLAP_CREATE(layout, cublasLtMatrixLayoutCreate, cublas_type(type),
                 static_cast<std::uint64_t>(columns), static_cast<std::uint64_t>(rows), columns);
  return layout;
}

/// Computes c' = b' a', accumulating in fp32. fp8 inputs have the scale 1.
class CublasGemm final : public Gemm {
 public:
  CublasGemm(OnCuda& on, const GemmSpec& spec, const KernelOptions& options)
      : Gemm(on.cublas.backend, spec),
        context_(on.cublas),
        a_layout_(transposed_layout(spec.precision.type, spec.m, spec.k)),
        b_layout_(spec.precision.is_fp8() ? transposed_layout(DataType::fp8, spec.n, spec.k)
                                          : transposed_layout(spec.precision.type, spec.k, spec.n)),
        c_layout_(transposed_layout(spec.precision.output_type(), spec.m, spec.n)) {
    const bool rounds = spec.precision.tf32 && context_.backend.has_tf32();
    OVERLAP_CREATE(operation_, cublasLtMatmulDescCreate,
                   rounds ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F);
    if (spec.precision.is_fp8()) take_fp8();
    if (options.sm_carveout > 0) leave_free(options.sm_carveout);
    choose_algorithm();
    launch();
    OVERLAP_CHECK(cudaStreamSynchronize, on.cublas.backend.stream(Stream::compute));
  }

  void launch() final {
    const float one = 1;
    const float zero = 0;
    OVERLAP_CHECK(cublasLtMatmul, context_.handle.get(), operation_.get(), &one, b_->data(),
                  b_layout_.get(), a_->data(), a_layout_.get(), &zero, c_->data(), c_layout_.get(),
                  c_->data(), c_layout_.get(), &choice_.algo, context_.workspace->data(),
                  kWorkspaceBytes, context_.backend.stream(Stream::compute));
  }

  std::vector<std::string> notes() const final {
    if (spec_.precision.type != DataType::bf16 || context_.backend.properties().major >= 8)
      return spec_.precision.notes(context_.backend.has_tf32());
    return {"this GPU's tensor cores have no bf16, so fp16 is nearer to what training runs on it"};
  }

 private:
  void take_fp8() {
    const cudaDeviceProp& gpu = context_.backend.properties();
    if (std::pair(gpu.major, gpu.minor) < std::pair(8, 9)) {
      throw Unsupported(fmt::format("fp8 needs compute capability 8.9, and this GPU has {}.{}",
                                    gpu.major, gpu.minor));
    }
    const std::int32_t transposed = CUBLAS_OP_T;
    OVERLAP_CHECK(cublasLtMatmulDescSetAttribute, operation_.get(), CUBLASLT_MATMUL_DESC_TRANSA,
                  &transposed, sizeof transposed);
  }

  /// This steers the choice of algorithm, and reserves nothing.
  void leave_free(int sms) {
    const int all = context_.backend.properties().multiProcessorCount;
    if (sms >= all)
      throw Unsupported(fmt::format("sm-carveout {} leaves none of this GPU's {} SMs", sms, all));
    const std::int32_t target = all - sms;
    OVERLAP_CHECK(cublasLtMatmulDescSetAttribute, operation_.get(),
                  CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET, &target, sizeof target);
  }

  void choose_algorithm() {
    Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> preference;
    OVERLAP_CREATE(preference, cublasLtMatmulPreferenceCreate);
    OVERLAP_CHECK(cublasLtMatmulPreferenceSetAttribute, preference.get(),
                  CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &kWorkspaceBytes,
                  sizeof kWorkspaceBytes);
    int found = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        context_.handle.get(), operation_.get(), b_layout_.get(), a_layout_.get(), c_layout_.get(),
        c_layout_.get(), preference.get(), 1, &choice_, &found);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED)
      check_status(status, "cublasLtMatmulAlgoGetHeuristic");
    if (status == CUBLAS_STATUS_NOT_SUPPORTED || found == 0) {
      throw Unsupported(fmt::format("cuBLASLt has no {} for this GPU", text_of(spec_)));
    }
  }

  CublasContext& context_;
  MatrixLayout a_layout_, b_layout_, c_layout_;
  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation_;
  cublasLtMatmulHeuristicResult_t choice_{};
};

const CudaMaker kCublasGemm(maker<OnCuda, GemmSpec, CublasGemm>());

}  // namespace
}  // namespace overlap
