#pragma once

#include <string>

#include "harness/model/summary.hpp"
#include "harness/output/report.hpp"

namespace overlap::inline results {

/// Names the back end, as every report must.
std::string title(const RunFacts& facts);
/// The same for programs.
Fields fields_of(const RunFacts& facts);

/// How every report on a result folder starts.
Report report_on(const RunFacts& facts, const std::vector<std::string>& notes);

}  // namespace overlap::inline results
