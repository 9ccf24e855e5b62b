#include <cstdio>

#include "bench/worker.hpp"
#include "harness/backend/cuda/device_query.hpp"
#include "kernels/cuda.hpp"

namespace overlap {
namespace {

/// Answers the front program, which cannot ask CUDA itself.
int print_gpu_count() {
  try {
    std::printf("%d\n", count_devices());
    return kExitDone;
  } catch (const RunError& error) {
    std::puts(error.what());
    return kExitRunFailed;
  }
}

LoadedBackend load_backend(const Group& group, const UserCode& code) {
  auto backend = std::make_unique<CudaBackend>(group, cuda_kernel_versions());
  Kernels kernels = cuda_kernels(*backend, code);
  return {std::move(backend), std::move(kernels)};
}

}  // namespace
}  // namespace overlap

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments == std::vector<std::string>{"--count-gpus"}) return overlap::print_gpu_count();
  return overlap::worker_main(arguments, overlap::load_backend);
}

int overlap_bench_worker(const char* plan_path, const overlap::PythonRank* python) {
  return overlap::worker_main({"--plan", plan_path}, overlap::load_backend, python);
}
