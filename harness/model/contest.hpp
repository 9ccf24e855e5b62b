#pragma once

#include "harness/model/factors.hpp"
#include "harness/model/ranking.hpp"

namespace overlap::inline model {

/// Cases of `run` that differ only in what a user could choose. It points into their summaries.
struct Contest {
  Contenders contenders;          // in the order of the sweep
  Factors factors;                // in which they differ
  std::vector<Placing> placings;  // the best first
  /// Of those not shown to be slower, the one that changes fewest defaults. Null with one
  /// contender, too few rounds, or times that are not the settings' own.
  const Summary* pick = nullptr;

  const Summary& best() const { return *placings.front().summary; }
  /// The pick, or for want of one, the best.
  const Summary& chosen() const { return pick != nullptr ? *pick : best(); }
  /// How many of the factors are not at their default. Size does not count, as it has none.
  std::size_t changes_in(const Summary& summary) const;
  Estimate ratio(const Summary& over, const Summary& under) const {
    return time_ratio(over, under, contenders.size());
  }
};

/// Every measured case is in one, perhaps alone.
std::vector<Contest> contests_in(const std::vector<Summary>& summaries);

/// Those that more rounds would be wasted on. Each has had enough for its own verdicts.
Contenders clear_losers(const Contest& contest);

}  // namespace overlap::inline model
