#pragma once

#include "bench/trace/device_time.hpp"

namespace overlap {

/// One figure of two profiles, on the average GPU.
struct Change {
  std::string name;
  double base_us = 0, new_us = 0;
  double base_count = kNone, new_count = kNone;

  double difference_us() const { return new_us - base_us; }
};

struct Changes {
  bool per_step = false;  // both mark steps; otherwise each figure is a whole profile's
  Change span, compute, comm, exposed, copies, idle;
  std::vector<double> base_steps_us, new_steps_us;
  std::vector<Change> collectives, kernels;  // the largest change first
};

Changes changes_between(const std::vector<DeviceTime>& base, const std::vector<DeviceTime>& now);

}  // namespace overlap
