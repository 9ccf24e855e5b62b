#pragma once

#include "harness/output/report.hpp"
#include "harness/results/reported_run.hpp"

namespace overlap {

Report tuning_report(const ReportedRun& run, const std::vector<std::string>& notes);

/// The conclusion, the lines to paste, and a row for each finalist.
Fields tuning_fields(const ReportedRun& run);

}  // namespace overlap
