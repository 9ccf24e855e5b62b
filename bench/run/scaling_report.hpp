#pragma once

#include "bench/results/reported_run.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// On a folder that has a run for each number of ranks.
Report scaling_report(const std::string& folder, std::vector<ReportedRun> runs,
                      std::vector<std::string> notes);

}  // namespace overlap
