#pragma once

#include "bench/report/fleet.hpp"
#include "bench/results/reported_run.hpp"
#include "harness/output/console.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// Their ranking or trend, and then each folder's own report. `unread` are those that could not be
/// read. Throws InputError for CSV of folders whose columns differ.
Report fleet_report(const std::vector<ShownFolder>& folders, const std::vector<Member>& unread,
                    Format format);

}  // namespace overlap
