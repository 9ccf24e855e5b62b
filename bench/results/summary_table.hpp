#pragma once

#include "harness/figures/summary.hpp"
#include "harness/output/table.hpp"

namespace overlap {

/// The columns that say what a case is.
Row case_row(const Case& item, int calls, const RunFacts& facts);

/// Programs get the verdict as it is, and people "recommended", "fastest" or "within noise".
Cell verdict_cell(const std::string& verdict, bool is_pick);

/// summary.csv: a row for each case. They are ranked among themselves, so pass whole contests.
Table summary_table(const std::vector<Summary>& summaries, const RunFacts& facts);
/// Its first line, for cases like this one.
std::string summary_header(const Case& item, const RunFacts& facts);

}  // namespace overlap
