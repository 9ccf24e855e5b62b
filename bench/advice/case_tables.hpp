#pragma once

#include "bench/advice/decision.hpp"
#include "harness/figures/summary.hpp"
#include "harness/output/report.hpp"

namespace overlap {

// What some cases have in common, as people read it.

/// "gemm:4096x4096x4096:fp16, 64 calls beside 256 MiB of all-reduces".
std::string work_heading(const Contenders& cases);

// Every case, as people read it.

/// The few figures that a topic's verdict rests on, for its fastest cases and its default. `rows`
/// is the summary_table of the `summaries`.
void add_brief_table(Report& report, const Topic& topic, const std::vector<Summary>& summaries,
                     const Table& rows, const RunFacts& facts);

/// A table for each kernel and collective, with its remarks. Those that hold for every table come
/// once, at the end.
void add_details(Report& report, const std::vector<Summary>& summaries, const Table& rows,
                 const RunFacts& facts);

/// What follows waits for `report FOLDER --verbose`.
void begin_details(Report& report, const std::string& folder);

}  // namespace overlap
