#pragma once

#include "bench/nccl_tests/log.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// Its tables, whose fields are added to `tables`.
Report log_report(const NcclTestsLog& log, bool is_outlier, Value::List& tables);

/// A title and one small table: some sizes of a single table, or a row for each of several.
void add_overview(Report& report, const NcclTestsLog& log);

/// What its figures say, the most important first. There is at least one sentence.
std::vector<std::string> log_findings(const NcclTestsLog& log);

/// A sentence on bandwidth that falls at the largest sizes, or empty.
std::string collapse_in(const NcclTestsTable& table);

}  // namespace overlap
