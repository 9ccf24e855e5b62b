#pragma once

#include <cstdint>

namespace overlap {

/// Nanoseconds on a clock that all SMs share and that ignores their frequency. It may tick as
/// coarsely as once a microsecond.
__device__ inline std::uint64_t global_timer_ns() {
  std::uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

}  // namespace overlap
