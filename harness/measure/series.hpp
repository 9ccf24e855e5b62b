#pragma once

#include <functional>

#include "harness/core/plan.hpp"
#include "harness/core/sample.hpp"
#include "harness/measure/calibration.hpp"

namespace overlap {

/// Told after each round how many are done, and how many there will be at most.
using RoundListener = std::function<void(int done, int expected)>;

/// Measures cases that differ in size alone, a round of each in turn, so that sizes can be compared
/// in pairs. They stop together. All ranks call this together, and all get the same result.
std::vector<Measurement> measure_series(const Bench& bench, const std::vector<Case>& series,
                                        const Method& method, PilotCalls& pilots,
                                        const RoundListener& on_round);

}  // namespace overlap
