#include "tests/virtual_gpu/one_core.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

namespace virtual_gpu {
namespace {

/// As they were before the rank bound itself.
const cpu_set_t kAllowedCpus = [] {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  return allowed;
}();

}  // namespace

void share_one_core(MPI_Comm peers) {
  constexpr int kTestsAtOnce = 4;
  const int cpus = CPU_COUNT(&kAllowedCpus);
  int place = getpid() % std::max(cpus, 1);
  MPI_Bcast(&place, 1, MPI_INT, 0, peers);
  if (cpus > kTestsAtOnce) return;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &kAllowedCpus) || place-- != 0) continue;
    cpu_set_t one{};
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
  }
}

}  // namespace virtual_gpu
