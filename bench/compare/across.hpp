// Choosing between runs that were made apart, with different settings.
#pragma once

#include "bench/compare/comparison.hpp"

namespace overlap {

/// The values that --across takes.
std::vector<std::string> across_names();

/// Gives the baselines' cases the names that the new run has for the same work, and returns what
/// that passed over. Throws InputError where a side has several values on one of the axes.
std::vector<Difference> line_up(std::vector<RecordedRun>& baselines, const RecordedRun& now,
                                const Criteria& criteria);

/// For runs with no case in common: what they differ in, and the flag that compares them.
std::string across_hint(const RecordedRun& base, const RecordedRun& now, const Criteria& criteria);

/// Runs made apart drift, which only three or more baselines show. Without them, a choice needs a
/// difference beyond any drift that we have seen.
Criteria allowing_for_drift(Criteria criteria, std::size_t baselines, bool simulated);

/// "Choose ...", or "No difference ...".
std::string choice_line(const Comparison& comparison, const Criteria& criteria,
                        const std::string& base, const std::string& now);

}  // namespace overlap
