#pragma once

#include "bench/nccl_tests/log.hpp"
#include "harness/model/plan.hpp"

namespace overlap::inline nccl_tests {

std::string nccl_tests_report(const std::vector<NcclTestsLog>& logs, Format format);

/// What a reader must know of one table. The report holds these in every format but CSV.
std::vector<std::string> nccl_tests_notes(const NcclTestsTable& table);

}  // namespace overlap::inline nccl_tests
