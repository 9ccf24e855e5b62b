#pragma once

#include "harness/output/report.hpp"
#include "harness/results/reported_run.hpp"

namespace overlap::inline run {

Report sweep_report(const ReportedRun& run, const std::vector<std::string>& notes);

}  // namespace overlap::inline run
