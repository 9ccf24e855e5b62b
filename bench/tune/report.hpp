#pragma once

#include "bench/results/reported_run.hpp"
#include "harness/output/report.hpp"

namespace overlap {

Report tuning_report(const ReportedRun& run, const std::vector<std::string>& notes);

/// The conclusion, the lines to paste, and a row for each finalist.
Fields tuning_fields(const ReportedRun& run);

}  // namespace overlap
