#pragma once

#include "bench/compare/comparison.hpp"
#include "harness/model/plan.hpp"
#include "harness/output/report.hpp"

namespace overlap::inline compare {

/// The names of what was compared.
struct Sides {
  std::string base, now;
};

Report comparison_report(const Comparison& comparison, const Criteria& criteria,
                         const RunFacts& facts, const Sides& sides);

/// Says "Passed" only of the cases that were decided, and why the others were not.
std::string result_line(const Comparison& comparison, const Criteria& criteria);

}  // namespace overlap::inline compare
