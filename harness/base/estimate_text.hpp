#pragma once

#include <string>

#include "harness/base/statistics.hpp"

namespace overlap {

// A median with its interval, as people read it. Each is empty for a figure that does not apply.

/// "1.42 (1.38-1.47)".
std::string format_ratio(const Estimate& ratio);
/// "1.42x (1.38-1.47)".
std::string format_times(const Estimate& ratio);
/// "41.2 ms (40.8-42.0)".
std::string format_time(const Estimate& time);

}  // namespace overlap
