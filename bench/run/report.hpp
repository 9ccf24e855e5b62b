#pragma once

#include "bench/results/reported_run.hpp"
#include "harness/output/report.hpp"

namespace overlap {

Report sweep_report(const ReportedRun& run, const std::vector<std::string>& notes);

/// For programs: each contest's pick, its gains, what mattered and the lines to paste.
Value contest_fields(const std::vector<Summary>& summaries, const RunFacts& facts);

}  // namespace overlap
