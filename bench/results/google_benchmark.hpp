#pragma once

#include "harness/figures/summary.hpp"

// Google Benchmark is the registry of cases and a result format. It never times a case: it chooses
// counts and order in each process, and ranks that disagree hang.
namespace overlap {

/// The cases that --benchmark_filter selects. Throws InputError if there are none.
std::vector<Case> filter_cases(const std::vector<Case>& cases, const std::string& filter);

/// Replays the rounds through its JSON reporter: a repetition for each round, with the overlap run
/// as manual time and the figures as counters.
std::string benchmark_json(const std::vector<Summary>& summaries, const RunFacts& facts);

}  // namespace overlap
