#pragma once

#include <functional>

#include "bench/trace/analysis/device_time.hpp"
#include "bench/trace/events/comm_timeline.hpp"
#include "bench/trace/readers/trace_file.hpp"

namespace overlap {

/// Reads files, and the traces in folders, one at a time and in the natural order of their names,
/// for as long as `visit` returns true. A folder without a trace stands for its subfolders. Returns
/// notes on what else the folders held.
std::vector<std::string> for_each_trace(
    const std::vector<std::string>& paths, const ReadOptions& options,
    const std::function<bool(Trace&, const std::string& file)>& visit);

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
