#pragma once

#include <map>

#include "bench/compare/compare_metric.hpp"
#include "bench/compare/recorded_run.hpp"

namespace overlap::inline compare {

struct CaseChange {
  std::string name;
  Outcome outcome;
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
};

/// Throws InputError for runs that cannot be compared.
Comparison compare_runs(std::vector<RecordedRun> baselines, const RecordedRun& now,
                        const Gate& gate);

/// Whether a case was decided, and is no slower.
inline bool has_passed(Outcome outcome) {
  return outcome == Outcome::same || outcome == Outcome::faster;
}
/// Whether a case with this outcome keeps the gate from passing.
bool fails(Outcome outcome, const Gate& gate);

int exit_code_of(const Comparison& comparison, const Gate& gate);

}  // namespace overlap::inline compare
