#pragma once

#include "bench/advice/conclusion.hpp"
#include "bench/results/reported_run.hpp"
#include "bench/tune/tuning.hpp"

namespace overlap {

/// What to set, for a framework that was measured; empty if there is nothing.
Paste settings_to_paste(const Tuning& tuning, const ReportedRun& run);

}  // namespace overlap
