#pragma once

#include "harness/model/summary.hpp"
#include "harness/output/table.hpp"

namespace overlap::inline results {

inline constexpr char kNoteSeparator = '|';

/// summary.csv: a row for each case.
Table summary_table(const std::vector<Summary>& summaries, const RunFacts& facts);
/// Its first line, for cases like this one.
std::string summary_header(const Case& item);

/// The columns that say what a case is, for cases that have not been run.
Table case_table(const std::vector<Case>& cases, BackendKind backend, int ranks);

}  // namespace overlap::inline results
