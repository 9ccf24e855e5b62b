#pragma once

#include <ctime>

namespace overlap {

/// The host's time since it was made, for what is set against a device's times. Like a GPU's, its
/// clock is not slewed by NTP.
class Stopwatch {
 public:
  double us() const { return now_us() - started_us_; }
  double seconds() const { return us() / 1e6; }

 private:
  static double now_us() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return 1e6 * static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1000;
  }

  double started_us_ = now_us();
};

}  // namespace overlap
