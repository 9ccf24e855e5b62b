#pragma once

#include "harness/figures/summary.hpp"
#include "harness/output/table.hpp"

namespace overlap {

/// The columns that say what a case is.
Row case_row(const Case& item, int calls, const RunFacts& facts);
/// Ends a row that case_row began.
void add_last_axes(Row& row, const Case& item);

}  // namespace overlap
