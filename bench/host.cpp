#include "kernels/host.hpp"
#include "bench/worker.hpp"

namespace overlap {
namespace {

LoadedBackend load_backend(const Group& group, const UserCode& code) {
  auto backend = std::make_unique<HostBackend>(group, host_kernel_versions());
  Kernels kernels = host_kernels(*backend, code);
  return {std::move(backend), std::move(kernels)};
}

}  // namespace
}  // namespace overlap

int main(int argc, char** argv) {
  return overlap::worker_main({argv + 1, argv + argc}, overlap::load_backend);
}

int overlap_bench_worker(const char* plan_path, const overlap::PythonRank* python) {
  return overlap::worker_main({"--plan", plan_path}, overlap::load_backend, python);
}
