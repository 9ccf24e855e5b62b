// A round lasts milliseconds, and its shuffled runs all see one clock. A job overlaps for hours,
// and a GPU at its power cap then lowers the clock by as much as that work needs.
#pragma once

#include "harness/base/statistics.hpp"
#include "harness/measure/agreement.hpp"

namespace overlap {

/// One run that the rounds have timed.
struct BriefRun {
  double usual_us;
  std::function<void()> untimed;  // with no gate or barrier, so that the GPU gets no rest
  std::function<Timeline()> timed;
};

struct SustainedRun {
  Estimate slowdown;  // over its usual time. The interval spans the two passes
  double clock_mhz = kNone;
};

/// Keeps each run up for a second or more, twice, and times it at the end. The fastest comes first,
/// since it draws the most power: if the clock holds there, or there is no GPU, nothing is
/// returned. All ranks call this together, and get the same.
std::vector<SustainedRun> sustain(const RankContext& context, const std::vector<BriefRun>& runs);

}  // namespace overlap
