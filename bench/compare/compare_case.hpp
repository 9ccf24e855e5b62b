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

// The verdict on one case.

/// For each case that a baseline should have measured and did not, what follows and why.
using Gaps = std::map<std::string, std::pair<ChangeVerdict, std::string>>;

Gaps gaps_in(const std::vector<RecordedRun>& baselines);

/// `stretch` is the `widening` for the whole comparison.
CaseChange compare_case(const Match& match, const Gaps& gaps, const RunFacts& facts,
                        const Criteria& criteria, double stretch);

}  // namespace overlap
