#pragma once

#include "bench/explain/causes.hpp"

namespace overlap {

// The causes that are read from the real collective, with no load in its place.

/// The clock follows the power drawn over this long, so after shorter runs it is the same after
/// each.
inline constexpr double kClockSettlingUs = 200'000;

Cause judge_clocks(const Summary& real, bool slows);
Cause judge_stall(const Summary& real, const Summary* longer);
Cause judge_late_start(const Summary& real);
Cause judge_late_rank(const Summary& real, int ranks);

}  // namespace overlap
