#pragma once

#include "harness/figures/sample.hpp"
#include "harness/plan/plan.hpp"

// How much to measure.
namespace overlap {

/// Enough calls for compute to last twice the collective and `least_us`, as a power of two.
int auto_calls(double call_us, double collective_us, double least_us);

/// Whether the intervals of both slowdowns and the speed-up are within `precision` of their
/// medians.
bool is_precise(const std::vector<Round>& rounds, double precision);

/// How many rounds a series will have at most, after `done` of them took `spent_s` for each case.
/// It stops when this is `done`.
int expected_rounds(const Method& method, int done, double spent_s, bool precise);

}  // namespace overlap
