#pragma once

#include "bench/report/shown_folder.hpp"
#include "bench/results/reported_run.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// One page that needs no other file, and opens with the `report`'s first screen. Several runs
/// share its charts.
std::string html_report(const std::vector<ShownFolder>& folders, const Report& report);

}  // namespace overlap
