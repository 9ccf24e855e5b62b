// The two calls that tie the host's time to the virtual clock.

#include <dlfcn.h>
#include <mpi.h>

#include <ctime>

#include "tests/virtual_gpu/device.hpp"
#include "tests/virtual_gpu/scenario.hpp"

using namespace virtual_gpu;

VIRTUAL_GPU_API int MPI_Barrier(MPI_Comm comm) {
  device().leave_barrier();
  return PMPI_Barrier(comm);
}

/// Only the clock of harness/base/host_clock.hpp is virtual. Deadlines stay on the real one.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
VIRTUAL_GPU_API int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (clock != CLOCK_MONOTONIC_RAW || !has_chosen_device()) {
    static auto* const kReal =
        reinterpret_cast<decltype(&clock_gettime)>(dlsym(RTLD_NEXT, __func__));
    return kReal(clock, time);
  }
  constexpr long kNsPerSecond = 1'000'000'000;
  const auto now_ns = static_cast<long>(1000 * device().read_host_clock_us());
  *time = {now_ns / kNsPerSecond, now_ns % kNsPerSecond};
  return 0;
}
