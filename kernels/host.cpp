#include "kernels/host.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <cstring>

#include "harness/ranks/host_sum.hpp"
#include "kernels/common/host/on_host.hpp"
#include "kernels/loads/host/host_loads.hpp"

static_assert(DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP, "overlap-bench needs oneDNN's OpenMP build");

namespace overlap {
namespace {

std::unique_ptr<Workload> make_on_this_thread(OnHost on, const ComputeSpec& spec,
                                              const KernelOptions& options) {
  try {
    return make_on(on, spec, options);
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_unimplemented) {
      throw Unsupported(fmt::format("oneDNN {} has no {} for this CPU",
                                    host_kernel_versions().at("onednn"), spec.text));
    }
    throw RunError(fmt::format("oneDNN failed: {}", error.what()));
  }
}

void update_weights(const ElementCall& call, int threads) {
  const auto* const weights = reinterpret_cast<const float*>(call.weights);
  const auto* const gradients = reinterpret_cast<const float*>(call.from);
  auto* const updated = reinterpret_cast<float*>(call.to);
#pragma omp parallel for simd num_threads(threads)
  for (std::size_t i = 0; i < call.count; ++i)
    updated[i] = weights[i] - kLearningRate * gradients[i];
}

void run_elementwise(const ElementCall& call, int threads) {
  switch (call.kind) {
    case ElementCall::Kind::update: return update_weights(call, threads);
    case ElementCall::Kind::narrow:
      return narrow_to_half(reinterpret_cast<const float*>(call.from),
                            reinterpret_cast<std::uint16_t*>(call.to), call.count);
    case ElementCall::Kind::widen:
      return widen_from_half(reinterpret_cast<const std::uint16_t*>(call.from),
                             reinterpret_cast<float*>(call.to), call.count);
    case ElementCall::Kind::copy: std::memcpy(call.to, call.from, call.count);
  }
}

}  // namespace

Kernels host_kernels(HostBackend& backend, const UserCode& code) {
  // OpenMP's thread count belongs to a thread, and oneDNN reads it when it makes a primitive. So
  // both happen on the stream that will run the kernel.
  HostStream& compute = backend.stream(Stream::compute);
  compute.run([&] { omp_set_num_threads(backend.cores()); });
  const ElementLauncher launch = [&backend](Stream stream, const ElementCall& call) {
    backend.stream(stream).enqueue([call, threads = stream == Stream::compute
                                                        ? backend.cores()
                                                        : 1] { run_elementwise(call, threads); });
  };
  return {.make_workload =
              [&backend, &compute, launch, code](const ComputeSpec& spec,
                                                 const KernelOptions& options) {
                std::unique_ptr<Workload> workload;
                compute.run([&] {
                  workload = make_on_this_thread({backend, launch, code}, spec, options);
                });
                return workload;
              },
          .make_load =
              [&backend](const LoadSpec& spec, bool replaces_collective) {
                return make_host_load(backend, spec, replaces_collective);
              },
          .launch_elementwise = launch,
          .units_of_work = {parse_compute("gemm:384x384x384:fp32"),
                            parse_compute("gemm:192x192x192:fp32"),
                            parse_compute("gemm:96x96x96:fp32")}};
}

std::map<std::string, std::string> host_kernel_versions() {
  const dnnl::version_t* version = dnnl::version();
  return {{"onednn", fmt::format("{}.{}.{}", version->major, version->minor, version->patch)}};
}

}  // namespace overlap
