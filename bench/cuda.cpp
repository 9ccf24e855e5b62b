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

LoadedBackend load_backend(const Group& group) {
  auto backend = std::make_unique<CudaBackend>(group, cuda_kernel_versions());
  Kernels kernels = cuda_kernels(*backend);
  return {std::move(backend), std::move(kernels)};
}

}  // namespace
}  // namespace overlap

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments == std::vector<std::string>{"--count-gpus"}) return overlap::print_gpu_count();
  return overlap::worker_main(arguments, overlap::load_backend);
}
