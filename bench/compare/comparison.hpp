#pragma once

#include <map>

#include "bench/compare/compare_metric.hpp"
#include "bench/compare/recorded_run.hpp"

namespace overlap {

struct CaseChange {
  std::string name;
  ChangeVerdict verdict;
  std::string reason;
  std::vector<MetricChange> metrics;
};

struct Difference {
  std::string what, base, now;
};

struct Comparison {
  std::vector<Difference> environment;
  std::vector<CaseChange> cases;
  std::vector<Difference> best_sizes;  // the series whose best size moved
  std::vector<std::string> warnings;
  std::vector<Difference> across;  // the values that each side has on the axes of --across
};

/// Throws InputError for runs that cannot be compared.
Comparison compare_runs(std::vector<RecordedRun> baselines, const RecordedRun& now,
                        const Criteria& criteria);

/// Whether a case was decided, and is no slower.
inline bool has_passed(ChangeVerdict verdict) {
  return verdict == ChangeVerdict::same || verdict == ChangeVerdict::faster;
}
/// Whether a case with this outcome keeps the gate from passing.
bool fails(ChangeVerdict verdict, const Criteria& criteria);

int exit_code_of(const Comparison& comparison, const Criteria& criteria);

}  // namespace overlap
