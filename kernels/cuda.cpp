#include "kernels/cuda.hpp"

#include <fmt/format.h>

#include "kernels/common/cuda/cudnn_context.hpp"
#include "kernels/common/cuda/elementwise_kernel.hpp"
#include "kernels/gemm/cuda.hpp"
#include "kernels/loads/cpu_load.hpp"
#include "kernels/loads/cuda/pcie_load.hpp"
#include "kernels/loads/cuda/sm_load.hpp"
#include "kernels/update/reference.hpp"

namespace overlap::inline kernels {
namespace {

void launch_elementwise(cudaStream_t stream, ElementCall call) {
  constexpr std::size_t kThreads = 256;
  const std::size_t per_block = kThreads * elements_per_thread(call.kind);
  void* pointers[] = {&call};
  OVERLAP_CHECK(cudaLaunchKernel, elementwise_kernel(),
                dim3(static_cast<unsigned>((call.count + per_block - 1) / per_block)),
                dim3(kThreads), pointers, 0, stream);
}

GemmSpec cube(std::int64_t side) { return {side, side, side, DataType::fp16}; }

}  // namespace

Kernels cuda_kernels(CudaBackend& backend) {
  // Made for its first kernel, so that a cuDNN that cannot run here costs no GEMM.
  const auto cudnn = [&backend,
                      made = std::make_shared<std::optional<CudnnContext>>()]() -> CudnnContext& {
    return *made ? **made : made->emplace(backend);
  };
  const auto cublas = std::make_shared<CublasContext>(backend);
  const ElementLauncher launch = [&backend](Lane lane, const ElementCall& call) {
    launch_elementwise(backend.stream(lane), call);
  };
  return {.make_workload =
              [=, &backend](const ComputeSpec& spec, const KernelOptions& options) {
                if (const auto* gemm = std::get_if<GemmSpec>(&spec))
                  return make_cublas_gemm(*cublas, *gemm, options.sm_carveout);
                if (const auto* conv = std::get_if<ConvSpec>(&spec))
                  return make_cudnn_convolution(cudnn(), *conv);
                if (const auto* update = std::get_if<UpdateSpec>(&spec))
                  return make_update(backend, launch, *update);
                return make_cudnn_batch_norm(cudnn(), std::get<BatchNormSpec>(spec),
                                             options.bn_mode);
              },
          .make_load =
              [&backend](const LoadSpec& spec, bool /*stands_in*/) {
                if (spec.kind == LoadKind::cpu) return make_cpu_load(backend, spec);
                if (spec.kind == LoadKind::pcie) return make_pcie_load(backend, spec.direction);
                return make_sm_load(backend, spec);
              },
          .launch_elementwise = launch,
          // A smaller one would take less time to run than to launch.
          .units_of_work = {cube(4096), cube(2048)}};
}

std::map<std::string, std::string> cuda_kernel_versions() {
  const auto dotted = [](std::size_t code, std::size_t major_unit) {
    return fmt::format("{}.{}.{}", code / major_unit, code % major_unit / 100, code % 100);
  };
  return {{"cudnn", dotted(cudnnGetVersion(), CUDNN_MAJOR >= 9 ? 10000 : 1000)},
          {"cublaslt", dotted(cublasLtGetVersion(), 10000)}};
}

}  // namespace overlap::inline kernels
