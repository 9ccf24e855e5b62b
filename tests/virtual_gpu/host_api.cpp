// The calls that tie the host's time to the virtual clock, and that name a planted host.

#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <ctime>

#include "tests/virtual_gpu/device.hpp"
#include "tests/virtual_gpu/nccl_route.hpp"
#include "tests/virtual_gpu/scenario.hpp"

using namespace virtual_gpu;

VIRTUAL_GPU_API int MPI_Barrier(MPI_Comm comm) {
  device().leave_barrier();
  // Counted, since really waiting inside NCCL's calls would stop this rank's GPU too.
  std::array<long, 2> most = {meetings_of_hosts(), -meetings_of_hosts()};
  const int status = PMPI_Allreduce(MPI_IN_PLACE, most.data(), 2, MPI_LONG, MPI_MAX, comm);
  if (most[0] != -most[1])
    broken("hosts-meet", "a rank is in a barrier while another waits for it inside NCCL");
  return status;
}

/// Only the clock of harness/base/clocks.hpp is virtual. Deadlines stay on the real one.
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

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
VIRTUAL_GPU_API int gethostname(char* name, std::size_t length) noexcept {
  static auto* const kReal = reinterpret_cast<decltype(&gethostname)>(dlsym(RTLD_NEXT, __func__));
  if (!has_chosen_device() || scenario().hosts == 1) return kReal(name, length);
  std::snprintf(name, length, "host%d", host_of(own_rank()));
  return 0;
}
