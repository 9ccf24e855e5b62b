#pragma once

#include <functional>

#include "bench/compare/comparison.hpp"
#include "harness/output/report.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

/// The names of what was compared.
struct Sides {
  std::string base, now;
};

/// Writes the page of a report, and returns its path.
using WritePage = std::function<std::string(const Report&)>;

/// Returns the exit code.
int print_comparison(const Comparison& comparison, const Criteria& criteria, const RunFacts& facts,
                     const Sides& sides, Format format, const Screen& screen,
                     const WritePage& write_page = {});

}  // namespace overlap
