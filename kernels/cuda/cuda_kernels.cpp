#include "kernels/cuda/cuda_kernels.hpp"

#include <fmt/format.h>

#include "kernels/cpu_load.hpp"
#include "kernels/cuda/cublas_gemm.hpp"
#include "kernels/cuda/cudnn_batch_norm.hpp"
#include "kernels/cuda/pcie_load.hpp"
#include "kernels/cuda/sm_load.hpp"

namespace overlap {

Kernels cuda_kernels(CudaBackend& backend) {
  const auto cudnn = std::make_shared<CudnnContext>(backend);
  const auto cublas = std::make_shared<CublasContext>(backend);
  return {.make_workload =
              [=](const ComputeSpec& spec) {
                if (const auto* gemm = std::get_if<GemmSpec>(&spec)) {
                  return make_cublas_gemm(*cublas, *gemm);
                }
                return make_cudnn_batch_norm(*cudnn, std::get<BatchNormSpec>(spec));
              },
          .make_load =
              [&backend](const LoadSpec& spec) {
                if (spec.kind == LoadKind::sm) return make_sm_load(backend, spec.count);
                if (spec.kind == LoadKind::pcie) return make_pcie_load(backend, spec.direction);
                return make_cpu_load(spec.count);
              }};
}

std::map<std::string, std::string> cuda_kernel_versions() {
  const auto dotted = [](std::size_t code, std::size_t major_unit) {
    return fmt::format("{}.{}.{}", code / major_unit, code % major_unit / 100, code % 100);
  };
  return {{"cudnn", dotted(cudnnGetVersion(), CUDNN_MAJOR >= 9 ? 10000 : 1000)},
          {"cublaslt", dotted(cublasLtGetVersion(), 10000)}};
}

}  // namespace overlap
