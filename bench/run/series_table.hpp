#pragma once

#include "harness/model/summary.hpp"
#include "harness/output/report.hpp"

// One series as people read it.
namespace overlap::inline run {

/// The kernel and its calls, everything else but the size, and the two together.
std::string kernel_heading(const std::vector<Summary>& series);
std::string setting_heading(const Case& item);
std::string series_heading(const std::vector<Summary>& series);

/// The times that all sizes share, what was skipped or failed, and the notes.
std::vector<std::string> series_remarks(const std::vector<Summary>& series, const RunFacts& facts);

/// Its heading, table and remarks.
void add_series(Report& report, const std::vector<Summary>& series, const RunFacts& facts);

}  // namespace overlap::inline run
