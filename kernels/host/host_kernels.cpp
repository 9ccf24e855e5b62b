#include "kernels/host/host_kernels.hpp"

#include <fmt/format.h>
#include <omp.h>

#include "kernels/cpu_load.hpp"
#include "kernels/host/onednn.hpp"

static_assert(DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP, "overlap-bench needs oneDNN's OpenMP build");

namespace overlap {
namespace {

std::unique_ptr<Workload> make_on_this_thread(HostBackend& backend, const ComputeSpec& spec) {
  try {
    if (const auto* gemm = std::get_if<GemmSpec>(&spec)) return make_onednn_gemm(backend, *gemm);
    return make_onednn_batch_norm(backend, std::get<BatchNormSpec>(spec));
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_unimplemented) {
      throw Unsupported(fmt::format("oneDNN {} has no {} for this CPU",
                                    host_kernel_versions().at("onednn"), format_compute(spec)));
    }
    throw RunError(fmt::format("oneDNN failed: {}", error.what()));
  }
}

}  // namespace

Kernels host_kernels(HostBackend& backend) {
  // OpenMP's thread count belongs to a thread, and oneDNN reads it when it makes a primitive. So
  // both happen on the stream that will run the kernel.
  backend.compute_stream().run([&] { omp_set_num_threads(backend.cores()); });
  return {
      .make_workload =
          [&backend](const ComputeSpec& spec) {
            std::unique_ptr<Workload> workload;
            backend.compute_stream().run([&] { workload = make_on_this_thread(backend, spec); });
            return workload;
          },
      .make_load =
          [](const LoadSpec& spec) {
            if (spec.kind == LoadKind::cpu) return make_cpu_load(spec.count);
            throw Unsupported(fmt::format("the {} load needs a GPU", name_of(spec.kind)));
          }};
}

std::map<std::string, std::string> host_kernel_versions() {
  const dnnl::version_t* version = dnnl::version();
  return {{"onednn", fmt::format("{}.{}.{}", version->major, version->minor, version->patch)}};
}

}  // namespace overlap
