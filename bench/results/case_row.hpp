#pragma once

#include "harness/figures/summary.hpp"
#include "harness/output/table.hpp"

namespace overlap {

/// The columns that say what a case is.
Row case_row(const Case& item, int calls, const RunFacts& facts);

}  // namespace overlap
