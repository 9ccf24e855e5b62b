#pragma once

#include "bench/explain/causes.hpp"
#include "harness/output/page.hpp"

namespace overlap::inline explain {

/// `summaries` are the real case and then its stand-ins.
std::string explanation_report(const std::vector<Summary>& summaries, const RunFacts& facts,
                               const std::vector<std::string>& notes, Format format);

/// The conclusion, the real case's slowdown, and a row for each cause.
Json explanation_json(const std::vector<Summary>& summaries, const RunFacts& facts);

}  // namespace overlap::inline explain
