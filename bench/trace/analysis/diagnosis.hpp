#pragma once

#include <optional>
#include <vector>

#include "bench/trace/analysis/device_time.hpp"

namespace overlap {

// Who arrives late. A collective ends on all ranks at about the same moment, so the rank with the
// shortest kernel came last, and the others' kernels were longer by the time that they waited.
// That needs no common clock.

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

/// In microseconds.
struct MeanGpu {
  double span = 0, compute = 0, comm = 0, both = 0, exposed = 0, copies = 0, idle = 0, gain = 0;
};

MeanGpu mean_of(const std::vector<TimeSplit>& times);

struct Lateness {
  double waiting_percent = 0;  // of NCCL's time
  bool matters = false;
  std::optional<std::size_t> straggler;  // the device that does most of the holding up
};

/// What limits a job, by its trace.
struct Diagnosis {
  MeanGpu mean;
  bool has_comm = false;
  bool may_miss_comm = false;       // some that looks like it was counted as compute
  bool worth_hiding = false;        // enough communication is exposed
  bool too_little_compute = false;  // to hide all of that
  bool often_idle = false;
  std::optional<Lateness> lateness;  // where the ranks' arrivals were compared
};

/// `arrivals` is empty, or one for each device.
Diagnosis diagnose(const std::vector<DeviceTime>& devices, const std::vector<Arrival>& arrivals);

}  // namespace overlap
