#pragma once

#include "harness/model/summary.hpp"
#include "harness/output/table.hpp"

namespace overlap::inline results {

/// The columns that say what a case is.
Row case_row(const Case& item, int calls, const RunFacts& facts);

}  // namespace overlap::inline results
