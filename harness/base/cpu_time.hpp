#pragma once

#include <ctime>

namespace overlap {

/// The CPU time of the calling thread, or on another of the system's clocks.
inline double cpu_time_us(clockid_t clock = CLOCK_THREAD_CPUTIME_ID) {
  timespec now{};
  clock_gettime(clock, &now);
  return 1e6 * static_cast<double>(now.tv_sec) + 1e-3 * static_cast<double>(now.tv_nsec);
}

}  // namespace overlap
