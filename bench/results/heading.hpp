#pragma once

#include <string>

#include "harness/figures/summary.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// Names the back end, as every report must.
std::string title(const RunFacts& facts);
/// With other words for the ranks.
std::string title(const RunFacts& facts, const std::string& ranks);
/// The same for programs.
Fields fields_of(const RunFacts& facts);

/// How every report on a result folder starts.
Report report_on(const RunFacts& facts, const std::vector<std::string>& notes);

}  // namespace overlap
