#pragma once

#include "bench/nccl_tests/log.hpp"
#include "harness/output/report.hpp"

namespace overlap::inline nccl_tests {

Report nccl_tests_report(const std::vector<NcclTestsLog>& logs);

}  // namespace overlap::inline nccl_tests
