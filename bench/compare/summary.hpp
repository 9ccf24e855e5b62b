#pragma once

#include "bench/compare/comparison.hpp"
#include "harness/output/report.hpp"

// What fits one screen of a comparison, however many cases it has.
namespace overlap {

/// "+4.2%", or empty for no number.
std::string signed_percent(double share);

/// The few cases of most concern, each by its worst figure.
void add_worst_cases(Report& report, const Comparison& comparison, const Criteria& criteria);

/// The gate's outcome in plain words, and what to do about it.
void add_gate_answer(Report& report, const Comparison& comparison, const Criteria& criteria);

/// The first few changes, or that there was none.
std::string environment_sentence(const std::vector<Difference>& changes);

}  // namespace overlap
