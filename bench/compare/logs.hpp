#pragma once

#include "bench/compare/comparison.hpp"
#include "bench/nccl_tests/log.hpp"

namespace overlap {

enum class Baseline { logs, run };

/// One collective of the run's `comm` run against the same collective, size and type in the logs.
/// Throws InputError for what cannot be compared.
Comparison compare_with_logs(const std::vector<NcclTestsLog>& logs, const RecordedRun& run,
                             Baseline baseline, const Criteria& criteria);

/// nccl-tests prints a mean without an interval, so each counts as exact but for its rounding.
inline Estimate time_in(const NcclTestsRow& row) {
  return {row.time_us, row.time_us - row.time_error_us, row.time_us + row.time_error_us,
          kLeastRounds};
}

/// Where the last log ran.
RunFacts facts_of_log(const NcclTestsLog& log);

/// The last log against the others, for each collective, size and type. Throws InputError.
Comparison compare_logs(const std::vector<NcclTestsLog>& logs, const Criteria& criteria);

}  // namespace overlap
