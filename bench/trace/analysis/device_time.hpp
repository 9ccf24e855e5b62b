#pragma once

#include <algorithm>
#include <span>

#include "bench/trace/events/gpu_trace.hpp"
#include "harness/base/units.hpp"

namespace overlap {

/// One collective on one GPU: a kernel of NCCL's, or the copies and helpers that stand for one.
struct TracedCollective {
  Span span;
  Ns issued = 0;          // by the host
  Ns time = 0;            // of its pieces
  double exposed_us = 0;  // calls that run at once share it
  TracedMessage message = {};
  std::int64_t blocks = 0;
  std::string group = {};
  std::size_t name_hash = 0;
  bool is_nccl = false;
  bool on_host = false;
};

/// When a GPU worked on one step: from its first kernel to the next step's first, or where none
/// follows, to the end of its last.
struct StepWindow {
  std::int64_t number = 0;
  Span span;
  bool reaches_next = false;
};

std::size_t marked_steps(const GpuTrace& trace, const DeviceId& id);

/// Of a trace that was cut, leaves out the step in which it ends, and notes that.
void keep_whole_steps(GpuTrace& trace);

/// Work that looks like communication, and was not counted as such.
struct Uncounted {
  std::string stream;
  std::string function;  // that takes most of that time
  Ns time = 0;
};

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
  SpanSet exposed = SpanSet();  // communication without compute
  std::vector<StepTime> steps;
  std::vector<TracedCollective> calls;
  std::map<std::pair<std::string, bool>, KernelUse> uses;  // by name, and whether as communication
  std::vector<Uncounted> uncounted;

  /// Null between or without steps.
  const StepTime* step_at(Ns moment) const;
  bool is_in_step(Ns moment) const { return step_at(moment) != nullptr; }
};

bool is_on_cpus(const std::vector<DeviceTime>& devices);

inline constexpr const char* kOnCpusNote =
    "The job ran on CPUs, so its operators stand for kernels. These figures say nothing about "
    "GPUs.";

/// "GPU", or on CPUs "rank".
const char* unit_name(const std::vector<DeviceTime>& devices);

/// "NCCL" or "Gloo", unless other libraries' communication was counted too.
std::string comm_name(std::span<const DeviceTime> devices);

std::vector<DeviceTime> device_times(const GpuTrace& trace, const std::string& file);

}  // namespace overlap
