#include "kernels/host.hpp"
#include "bench/accuracy/bare_loops.hpp"
#include "kernels/common/host/on_host.hpp"

namespace overlap {
namespace {

double time_us(const std::function<void()>& loop) {
  const auto started = std::chrono::steady_clock::now();
  loop();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - started)
      .count();
}

BareProgram make_program(const Group& group) {
  auto owner = std::make_unique<HostBackend>(group, host_kernel_versions());
  HostBackend& backend = *owner;
  const auto calls_us = [&backend](Workload& workload, int calls) {
    auto* const direct = dynamic_cast<HostWorkload*>(&workload);
    if (direct == nullptr) throw InputError("that kernel is not a library's");
    double loop_us = 0;
    // As one task, on the thread whose OpenMP team the kernel was made for.
    backend.stream(Stream::compute).run([&] {
      direct->call();
      loop_us = time_us([&] {
        for (int call = 0; call < calls; ++call) direct->call();
      });
    });
    return loop_us;
  };
  const auto collectives_us = [&backend](const std::vector<CollectiveCall>& calls) {
    return time_us([&] {
      for (const CollectiveCall& call : calls) backend.run_collective(call);
    });
  };
  return {{std::move(owner), host_kernels(backend)}, {calls_us, collectives_us}};
}

}  // namespace
}  // namespace overlap

int main(int argc, char** argv) { return overlap::bare_main(argc, argv, overlap::make_program); }
