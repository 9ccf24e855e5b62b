#pragma once

#include "bench/trace/device_time.hpp"

// Who arrives late. A collective ends on all ranks at about the same moment, so the rank with the
// shortest kernel came last, and the others' kernels were longer by the time that they waited.
// That needs no common clock.
namespace overlap {

struct Arrival {
  std::size_t collectives = 0;  // that were found on every rank of their group
  std::size_t last = 0;         // those at which it came last, and alone
  double nccl_us = 0;           // the time of its kernels in them
  double waited_us = 0;
  double held_up_us = 0;  // how long after the last but one it came, in all
};

struct Arrivals {
  std::vector<Arrival> devices;  // in the order given; empty where there is no answer
  std::vector<std::string> notes;
};

Arrivals find_arrivals(const std::vector<DeviceTime>& devices);

}  // namespace overlap
