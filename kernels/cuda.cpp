#include "kernels/cuda.hpp"

#include <fmt/format.h>

#include "kernels/common/cuda/elementwise_kernel.hpp"
#include "kernels/common/cuda/on_cuda.hpp"
#include "kernels/loads/cuda/cuda_loads.hpp"
#include "kernels/loads/thread_loads.hpp"

namespace overlap {
namespace {

void launch_elementwise(cudaStream_t stream, ElementCall call) {
  constexpr std::size_t kThreads = 256;
  const std::size_t per_block = kThreads * elements_per_thread(call.kind);
  void* pointers[] = {&call};
  OVERLAP_CHECK(cudaLaunchKernel, elementwise_kernel(),
                dim3(static_cast<unsigned>((call.count + per_block - 1) / per_block)),
                dim3(kThreads), pointers, 0, stream);
}

}  // namespace

Kernels cuda_kernels(CudaBackend& backend, const UserCode& code) {
  const ElementLauncher launch = [&backend](Stream stream, const ElementCall& call) {
    launch_elementwise(backend.stream(stream), call);
  };
  const auto on = std::make_shared<OnCuda>(backend, launch, code);
  return {
      .make_workload = [on](const ComputeSpec& spec,
                            const KernelOptions& options) { return make_on(*on, spec, options); },
      .make_load =
          [&backend](const LoadSpec& spec, bool /*replaces_collective*/) {
            if (spec.kind == LoadKind::cpu) return make_cpu_load(backend, spec);
            if (spec.kind == LoadKind::pcie) return make_pcie_load(backend, spec.direction);
            return make_sm_load(backend, spec);
          },
      .launch_elementwise = launch,
      // A smaller one would take less time to run than to launch.
      .units_of_work = {parse_compute("gemm:4096x4096x4096:fp16"),
                        parse_compute("gemm:2048x2048x2048:fp16")}};
}

std::map<std::string, std::string> cuda_kernel_versions() {
  const auto dotted = [](std::size_t code, std::size_t major_unit) {
    return fmt::format("{}.{}.{}", code / major_unit, code % major_unit / 100, code % 100);
  };
  return {{"cudnn", dotted(cudnnGetVersion(), CUDNN_MAJOR >= 9 ? 10000 : 1000)},
          {"cublaslt", dotted(cublasLtGetVersion(), 10000)}};
}

}  // namespace overlap
