// The first screen of a sweep that has too many topics for a paragraph each.
#pragma once

#include "bench/run/topics.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// A sentence for each kernel beside its loads, and a row for each choice.
void add_digest(Report& report, const std::vector<Topic>& topics, const RunFacts& facts);

/// One line for all the A/A controls, or empty.
std::string controls_text(const std::vector<Topic>& topics);

}  // namespace overlap
