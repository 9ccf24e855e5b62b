#pragma once

#include "harness/model/summary.hpp"

namespace overlap::inline run {

/// What a series shows, in plain sentences. Empty if none of it was measured.
std::string conclusion(const std::vector<Summary>& series);

/// What a flag means, and what to do about it.
std::string flag_advice(Flag flag, BackendKind backend);

/// "1.42 (1.38-1.47)", or empty for a figure that does not apply.
std::string format_ratio(const Estimate& ratio);
/// "1.42x (1.38-1.47)".
std::string format_times(const Estimate& ratio);
using base::format_time;
/// "41.2 ms (40.8-42.0)".
std::string format_time(const Estimate& time);

}  // namespace overlap::inline run
