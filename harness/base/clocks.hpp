#pragma once

#include <ctime>

namespace overlap {

/// The CPU time of the calling thread, or on another of the system's clocks.
inline double cpu_time_us(clockid_t clock = CLOCK_THREAD_CPUTIME_ID) {
  timespec now{};
  clock_gettime(clock, &now);
  return 1e6 * static_cast<double>(now.tv_sec) + 1e-3 * static_cast<double>(now.tv_nsec);
}

/// The host's time since it was made, for what is set against a device's times. Like a GPU's, its
/// clock is not slewed by NTP.
class Stopwatch {
 public:
  double us() const { return now_us() - started_us_; }
  double seconds() const { return us() / 1e6; }

 private:
  static double now_us() { return cpu_time_us(CLOCK_MONOTONIC_RAW); }

  double started_us_ = now_us();
};

}  // namespace overlap
