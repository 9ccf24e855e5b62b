#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "harness/figures/observed.hpp"

namespace overlap {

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

/// One run of one run on one rank. The lists are filled only where every launch was detailed.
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

/// An run run with stamps at the ends only, and with one after every launch.
struct TimedRun {
  Timeline plain;
  Timeline detailed;
};

struct RoundRuns {
  TimedRun compute, comm, serial, overlap;
};

}  // namespace overlap
