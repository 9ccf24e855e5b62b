#pragma once

#include "bench/trace/comm_timeline.hpp"
#include "bench/trace/device_time.hpp"
#include "bench/trace/readers/trace_file.hpp"

namespace overlap {

/// What some files hold of one job: GPUs or timelines, never both.
struct Profile {
  std::vector<DeviceTime> devices;  // by rank
  std::vector<TimelineSummary> timelines;
  std::vector<std::string> notes;
};

/// Is shown each GPU while its trace is in memory.
using VisitGpu = std::function<void(const GpuTrace&, const DeviceTime&)>;

/// `needs_compute` is the flag for which a timeline will not do, or empty. Throws InputError.
Profile read_profile(const std::vector<std::string>& paths, const ReadOptions& options,
                     const std::string& needs_compute, const VisitGpu& visit);

/// Throws InputError for a timeline, in the name of `flag`.
const GpuTrace& require_kernels(const Trace& trace, const std::string& file,
                                const std::string& flag);

}  // namespace overlap
