#pragma once

#include "bench/compare/case_matching.hpp"

// The verdict on one case.
namespace overlap {

/// For each case that a baseline should have measured and did not, what follows and why.
using Gaps = std::map<std::string, std::pair<ChangeVerdict, std::string>>;

Gaps gaps_in(const std::vector<RecordedRun>& baselines);

/// `stretch` is the `widening` for the whole comparison.
CaseChange compare_case(const Match& match, const Gaps& gaps, const RunFacts& facts,
                        const Criteria& criteria, double stretch);

}  // namespace overlap
