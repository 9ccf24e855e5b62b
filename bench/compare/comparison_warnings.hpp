#pragma once

#include "bench/compare/comparison.hpp"

namespace overlap {

/// What limits a comparison as a whole. A metric's `left_out` are positions in `baselines`.
std::vector<std::string> comparison_warnings(const std::vector<RecordedRun>& baselines,
                                             const RecordedRun& now,
                                             const std::vector<CaseChange>& cases,
                                             const Criteria& criteria);

}  // namespace overlap
