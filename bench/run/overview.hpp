// The first screen of a sweep that measured several kernels or chains.
#pragma once

#include "bench/advice/conclusion.hpp"
#include "bench/advice/decision.hpp"

namespace overlap {

/// A row for each topic in which there is something to choose.
void add_overview_tables(Report& report, const std::vector<Topic>& topics);

/// What the topics come to together. None of them is a control.
Conclusion overall_conclusion(const std::vector<Topic>& topics);

/// The lines that all the topics agree on, or else each one's under its name, if those are few.
Paste overall_paste(const std::vector<Topic>& topics, const RunFacts& facts);

}  // namespace overlap
