#pragma once

#include "harness/output/report.hpp"
#include "harness/results/reported_run.hpp"

namespace overlap {

Report explanation_report(const ReportedRun& run, const std::vector<std::string>& notes);

/// The case, the conclusion, and a row for each cause.
Fields explanation_fields(const ReportedRun& run);

}  // namespace overlap
