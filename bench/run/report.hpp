#pragma once

#include "bench/advice/conclusion.hpp"
#include "bench/results/reported_run.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// What a whole sweep comes to, with what it could not measure.
Conclusion sweep_conclusion(const ReportedRun& run);

Report sweep_report(const ReportedRun& run, const std::vector<std::string>& notes);

}  // namespace overlap
