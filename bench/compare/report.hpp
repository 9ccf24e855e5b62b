#pragma once

#include "bench/compare/comparison.hpp"
#include "harness/output/report.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

/// The names of what was compared.
struct Sides {
  std::string base, now;
};

/// Returns the exit code.
int print_comparison(const Comparison& comparison, const Criteria& criteria, const RunFacts& facts,
                     const Sides& sides, Format format, const Screen& screen);

}  // namespace overlap
