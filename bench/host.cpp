#include "kernels/host.hpp"
#include "bench/worker.hpp"

int main(int argc, char** argv) {
  using namespace overlap;
  return worker_main({argv + 1, argv + argc}, [](const Group& group) {
    auto backend = std::make_unique<HostBackend>(group, host_kernel_versions());
    Kernels kernels = host_kernels(*backend);
    return LoadedBackend{std::move(backend), std::move(kernels)};
  });
}
