#pragma once

#include "bench/compare/comparison.hpp"

namespace overlap {

/// One case, as each run has it. It points into the runs.
struct Match {
  std::vector<const RecordedCase*> baselines;  // those that measured it
  std::vector<std::size_t> runs;               // the position of each one's run
  const RecordedCase* now = nullptr;
};

/// A skipped case has no count of calls, and a pilot may choose another, so cases are grouped
/// without it first.
std::string name_without_calls(Case item);

/// The baselines' cases in their order, then those that only the new run has. Throws InputError
/// where the two sides made different numbers of calls.
std::vector<Match> match_cases(const std::vector<RecordedRun>& baselines, const RecordedRun& now);

}  // namespace overlap
