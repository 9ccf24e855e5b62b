// Every case, as people read it.
#pragma once

#include "harness/figures/summary.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// A table for each kernel and collective, with its remarks. Those that hold for every table come
/// once, at the end. `rows` is the summary_table of the `summaries`.
void add_details(Report& report, const std::vector<Summary>& summaries, const Table& rows,
                 const RunFacts& facts);

/// The same remarks, without the tables.
std::vector<std::string> detail_remarks(const std::vector<Summary>& summaries,
                                        const RunFacts& facts);

}  // namespace overlap
