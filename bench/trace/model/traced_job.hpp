#pragma once

#include "bench/trace/analysis/device_time.hpp"

namespace overlap {

/// What a trace shows of how its job is set up, and how to test the alternatives.
struct TracedJob {
  std::string description = {};  // in sentences; empty where nothing was recognised
  std::string command = {};      // empty where the trace lacks what it would need
  std::string purpose = {};      // a sentence that leads to the command
  int routing_ranks = 0;         // of the all-to-alls in that command, if it has any
};

TracedJob job_in_trace(const GpuTrace& trace, const DeviceTime& time);

/// Completes a job with all-to-alls by what only the traces of all its ranks show.
void add_routing(TracedJob& job, const std::vector<DeviceTime>& devices);

/// The flags that run a command on ranks like the job's, each after a space.
std::string place_flags(Profiler profiler, int ranks);
/// "run this on the job's GPUs", with how to start `command` where they are too many for one host.
std::string place_words(Profiler profiler, int ranks, const char* command);

}  // namespace overlap
