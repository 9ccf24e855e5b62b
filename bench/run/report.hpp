#pragma once

#include "harness/model/plan.hpp"
#include "harness/model/summary.hpp"

// What the commands put on standard output, in each format.
namespace overlap::inline run {

std::string sweep_report(const std::vector<Summary>& summaries, const RunFacts& facts,
                         const std::vector<std::string>& notes, Format format);

}  // namespace overlap::inline run
