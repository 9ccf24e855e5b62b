#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "harness/base/units.hpp"

namespace overlap {

/// One kernel, as the profiler recorded it.
struct KernelRecord {
  std::string name;
  double begin_us = 0;
  double end_us = 0;
  int blocks = 0;
  bool cooperative = false;
};

/// What the libraries really did with a case, seen outside its timed runs.
struct Observed {
  std::string kernel;  // the one that a call spends most of its time in
  double kernel_blocks = kNone;
  std::string launch_type;          // "regular" or "cooperative"
  double ctas = kNone;              // the blocks of the collective's kernel
  double hold_us = kNone;           // how long it kept them, beside compute
  double start_delay_us = kNone;    // how much longer it waited for them than it does alone
  std::string transport;            // as NCCL's log names it, separated by " + "
  std::string algorithm, protocol;  // for the first message, likewise
  double channels = kNone;
  std::string nvls;  // "used", "available" or "off"
  std::string path;  // one of those below; empty where that could not be told

  bool holds_no_sm() const { return path == kCopyEnginePath; }

  // How NCCL moved the data: through buffers of its own, straight between the user's, with the
  // kernels for windows, or with none.
  static constexpr std::string_view kPlainPath = "plain";
  static constexpr std::string_view kRegisteredPath = "registered";
  static constexpr std::string_view kSymmetricPath = "symmetric";
  static constexpr std::string_view kCopyEnginePath = "copy-engine";
};

inline constexpr std::pair<const char*, std::string Observed::*> kObservedTexts[] = {
    {"observed_kernel", &Observed::kernel},
    {"observed_launch", &Observed::launch_type},
    {"observed_transport", &Observed::transport},
    {"observed_algorithm", &Observed::algorithm},
    {"observed_protocol", &Observed::protocol},
    {"observed_nvls", &Observed::nvls},
    {"observed_path", &Observed::path}};
inline constexpr std::pair<const char*, double Observed::*> kObservedNumbers[] = {
    {"observed_blocks", &Observed::kernel_blocks},
    {"observed_ctas", &Observed::ctas},
    {"observed_hold_us", &Observed::hold_us},
    {"observed_start_delay_us", &Observed::start_delay_us},
    {"observed_channels", &Observed::channels}};

/// A GPU's clock, power and reasons for throttling, just after a run.
struct DeviceState {
  double clock_mhz = kNone;
  double power_w = kNone;
  double throttle = kNone;  // NVML's mask
};

/// The names of those bits of NVML's mask that mean a GPU was held back.
inline std::vector<std::string> throttle_reasons(unsigned mask) {
  constexpr std::pair<unsigned, const char*> kReasons[] = {{0x4, "power-cap"},
                                                           {0x8, "hardware-slowdown"},
                                                           {0x20 | 0x40, "thermal"},
                                                           {0x80, "power-brake"}};
  std::vector<std::string> reasons;
  for (const auto& [bits, name] : kReasons) {
    if ((mask & bits) != 0) reasons.emplace_back(name);
  }
  return reasons;
}

/// From when a launch could start until it ended, in microseconds from the run's origin.
struct Interval {
  double begin_us = 0;
  double end_us = 0;
  std::size_t subject = 0;  // of its operation; not saved

  double length_us() const { return end_us - begin_us; }
  double shared_with(const Interval& other) const {
    return std::max(0.0, std::min(end_us, other.end_us) - std::max(begin_us, other.begin_us));
  }
};

inline double total_length_us(const std::vector<Interval>& intervals) {
  double total = 0;
  for (const Interval& interval : intervals) total += interval.length_us();
  return total;
}

/// Copy to the host, reduce there, and copy back.
inline constexpr std::size_t kStagedParts = 3;

/// One run of a program on one rank. The lists are filled only where every launch had an event.
struct Timeline {
  double compute_end_us = kNone;
  double comm_end_us = kNone;
  double load_end_us = kNone;  // when the first of the load's streams ran out
  std::vector<Interval> calls;
  std::vector<Interval> messages;
  std::vector<Interval> bursts;
  bool host_load = false;  // CPU threads spun for the whole run
  double load_achieved = kNone;
  double starved_us = 0;        // the longest that a stream stood waiting for the host to enqueue
  double compute_begin_us = 0;  // after any skew or offset
  double backward_end_us = kNone;                                     // of a replayed step
  std::array<double, kStagedParts> stage_us = {kNone, kNone, kNone};  // over all messages
  double collective_cpu_us = kNone;  // used by the threads that carry the collectives
  DeviceState device;
  double starved_share = 0;      // the same as starved_us, as a share of its stream's time
  double start_wait_us = kNone;  // from this rank's gate until every rank had left its own
  double copy_us = 0;            // on the compute stream, and not among `calls`

  /// A load may outlast the work, and does not count.
  double end_us() const { return std::fmax(compute_end_us, comm_end_us); }
};

inline constexpr std::pair<const char*, std::vector<Interval> Timeline::*> kTimelineStreams[] = {
    {"compute", &Timeline::calls}, {"comm", &Timeline::messages}, {"load", &Timeline::bursts}};

/// A program run with events at the ends only, and with one after every launch.
struct TimedRun {
  Timeline plain;
  Timeline detailed;
};

struct RoundRuns {
  TimedRun compute, comm, serial, overlap;
};

}  // namespace overlap
