#pragma once

#include "harness/base/cpu_time.hpp"

namespace overlap {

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
