#pragma once

#include "bench/compare/comparison.hpp"
#include "harness/output/report.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

/// The names of what was compared.
struct Sides {
  std::string base, now;
};

Report comparison_report(const Comparison& comparison, const Criteria& criteria,
                         const RunFacts& facts, const Sides& sides, Format format);

/// Says "Passed" only of what was decided, and why the rest was not.
std::string result_line(const Comparison& comparison, const Criteria& criteria);

}  // namespace overlap
