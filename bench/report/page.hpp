#pragma once

#include "harness/results/reported_run.hpp"

namespace overlap::inline report {

/// One page that needs no other file. Several runs share its charts.
std::string html_report(const std::vector<ReportedRun>& runs);

}  // namespace overlap::inline report
