#pragma once

#include "bench/nccl_tests/log.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// Its tables, whose fields are added to `tables`.
Report log_report(const NcclTestsLog& log, bool is_outlier, Value::List& tables);

/// A sentence on bandwidth that falls at the largest sizes, or empty.
std::string collapse_in(const NcclTestsTable& table);

}  // namespace overlap
