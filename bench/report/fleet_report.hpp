#pragma once

#include "bench/report/shown_folder.hpp"
#include "harness/output/format.hpp"
#include "harness/output/report.hpp"

namespace overlap::inline report {

/// Their ranking or trend, and then each folder's own report. Throws InputError for CSV of folders
/// whose columns differ.
Report fleet_report(const std::vector<ShownFolder>& folders, Format format);

}  // namespace overlap::inline report
