#pragma once

#include <algorithm>

#include "bench/trace/collective_calls.hpp"
#include "bench/trace/gpu_trace.hpp"
#include "bench/trace/steps.hpp"
#include "bench/trace/uncounted.hpp"
#include "harness/base/units.hpp"

namespace overlap {

/// Which GPU of which file.
struct DeviceLabel {
  std::string file;
  Profiler profiler = Profiler::pytorch;
  std::optional<int> rank;
  DeviceId id;
  std::string model;
};

DeviceLabel label_of(const GpuTrace& trace, const DeviceId& id, const std::string& file);

/// "rank 3", or without one "GPU 0 (pid 77)", or with the file's name.
std::string device_name(const DeviceLabel& label);

/// Where a stretch of one GPU's time went.
struct TimeSplit {
  Ns span = 0;
  Ns comm = 0;
  Ns compute = 0;
  Ns both = 0;
  Ns copies = 0;  // with no kernel beside them

  Ns pure_compute() const { return compute - both; }
  Ns pure_comm() const { return comm - both; }
  Ns idle() const { return span - compute - pure_comm() - copies; }
  /// Perfect overlap hides the shorter of the two behind the other, and slows neither.
  Ns most_gain() const { return std::min(pure_compute(), pure_comm()); }
};

/// When a GPU did what.
struct Lanes {
  explicit Lanes(const DeviceActivity& device);

  TimeSplit within(Span window) const;

  SpanSet compute, comm, exposed, copies;
};

struct StepTime {
  StepWindow window;
  TimeSplit time;
};

struct Tally {
  std::size_t count = 0;
  Ns time = 0;
};

/// The launches of one name.
struct KernelUse {
  CommSign sign = CommSign::none;
  Tally all, in_steps;
};

struct DeviceTime {
  DeviceLabel label;
  int world_size = 0;
  std::size_t kernels = 0;
  std::size_t nccl_kernels = 0;
  std::size_t comm_kernels = 0;
  std::size_t marked_steps = 0;  // with those in which it did nothing
  Ns origin = 0;
  Span window;  // from its first kernel's start to its last one's end
  TimeSplit time;
  std::vector<StepTime> steps;
  std::vector<TracedCollective> calls;
  std::map<std::pair<std::string, bool>, KernelUse> uses;  // by name, and whether as communication
  std::vector<Uncounted> uncounted;

  bool is_in_step(Ns moment) const;
};

/// "NCCL", unless other libraries' communication was counted too.
std::string comm_name(const std::vector<DeviceTime>& devices);

std::vector<DeviceTime> device_times(const GpuTrace& trace, const std::string& file);

}  // namespace overlap
