#pragma once

#include "bench/results/reported_run.hpp"
#include "harness/output/report.hpp"

namespace overlap {

Report explanation_report(const ReportedRun& run, const std::vector<std::string>& notes);

/// The case, the conclusion, and a row for each cause.
Fields explanation_fields(const ReportedRun& run);

}  // namespace overlap
