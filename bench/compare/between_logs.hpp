#pragma once

#include "bench/compare/comparison.hpp"
#include "bench/nccl_tests/log.hpp"

namespace overlap {

/// Where the last log ran.
RunFacts facts_of_log(const NcclTestsLog& log);

/// The last log against the others, for each collective, size and type. Throws InputError.
Comparison compare_logs(const std::vector<NcclTestsLog>& logs, const Criteria& criteria);

}  // namespace overlap
