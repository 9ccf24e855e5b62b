#pragma once

#include "bench/compare/comparison.hpp"
#include "bench/nccl_tests/log.hpp"

namespace overlap::inline compare {

enum class Baseline { logs, run };

/// One collective of the run's `comm` arm against the same collective, size and type in the logs.
/// Throws InputError for what cannot be compared.
Comparison compare_with_logs(const std::vector<NcclTestsLog>& logs, const RecordedRun& run,
                             Baseline baseline, const Criteria& criteria);

}  // namespace overlap::inline compare
