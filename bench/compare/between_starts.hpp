#pragma once

#include "bench/compare/compare_metric.hpp"
#include "harness/cases/case.hpp"

// The verdict on one figure, where both sides were measured in several starts of the ranks.
namespace overlap {

/// A CPU shares its clock and caches with others, and whole runs have been a quarter slower than a
/// steady baseline of minutes before. Only three or more baselines show how much of that there is.
double unseen_drift(BackendKind backend, std::size_t baselines);

/// The figure's values in each start that has any. Empty if those are too few to show a spread.
Launches starts_of(const std::vector<Figures>& rounds, Figure metric);

/// Each side needs starts, but a single baseline may lack them.
MetricChange compare_starts(Figure metric, const std::vector<Launches>& baselines,
                            const Launches& now, const Bars& bars);

}  // namespace overlap
