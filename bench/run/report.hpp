#pragma once

#include "bench/results/reported_run.hpp"
#include "harness/output/report.hpp"

namespace overlap {

Report sweep_report(const ReportedRun& run, const std::vector<std::string>& notes);

}  // namespace overlap
