#pragma once

#include <algorithm>

#include "bench/trace/gpu_trace.hpp"
#include "harness/base/units.hpp"

namespace overlap::inline trace {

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

struct CollectiveRun {
  Span span;
  std::size_t name_hash = 0;
};

/// Where one GPU's time went, from its first kernel's start to its last one's end.
struct DeviceTime {
  DeviceLabel label;
  int world_size = 0;
  std::size_t steps = 0;
  std::size_t kernels = 0;
  std::size_t nccl_kernels = 0;
  Ns span = 0;
  Ns comm = 0;
  Ns compute = 0;
  Ns both = 0;
  Ns copies = 0;  // with no kernel beside them
  Ns origin = 0;
  std::map<std::string, std::vector<CollectiveRun>> collectives;  // by process group, as they end

  Ns pure_compute() const { return compute - both; }
  Ns pure_comm() const { return comm - both; }
  Ns idle() const { return span - compute - pure_comm() - copies; }
  /// Perfect overlap hides the shorter of the two behind the other, and slows neither.
  Ns most_gain() const { return std::min(pure_compute(), pure_comm()); }
};

std::vector<DeviceTime> device_times(const GpuTrace& trace, const std::string& file);

}  // namespace overlap::inline trace
