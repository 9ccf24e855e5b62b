#pragma once

#include <functional>

#include "harness/figures/sample.hpp"
#include "harness/measure/calibration.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

struct RoundReport {
  int done;
  int expected;   // how many there will be at most
  double case_s;  // what a round of one case has taken
};

using RoundListener = std::function<void(const RoundReport&)>;

/// Measures a round of each case in turn, so that they can be compared in pairs. They stop
/// together, but for the clear losers of a large contest. Cases that do the same work share their
/// tensors. All ranks call this together, and all get the same result.
std::vector<Measurement> measure_together(const RankContext& context,
                                          const std::vector<Case>& cases, const Method& method,
                                          PilotCalls& pilots, const RoundListener& on_round);

}  // namespace overlap
