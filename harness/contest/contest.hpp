#pragma once

#include <cmath>
#include <functional>

#include "harness/contest/factors.hpp"
#include "harness/contest/ranking.hpp"

namespace overlap {

// NCCL takes a setting that it cannot honour without a word. This finds those from what it did.

struct IgnoredSetting {
  std::string axis;
  std::string amounts_to;  // the value that would have done the same
  std::string reason;
};

/// Notes on those, and on any that could not be confirmed.
std::vector<std::string> notes_on_path(const Case& item, const Observed& observed);

/// The same with those that the back end ignores, and with limits on blocks that left NCCL's
/// kernel as one of the `rivals` has it without them.
std::vector<IgnoredSetting> ignored_settings(const Summary& summary, const Contenders& rivals);

/// The case without them.
Case in_effect(const Summary& summary, const Contenders& rivals);

/// A limit on CTAs holds for all of a job's communicators, so a search advises none for less.
inline constexpr double kLeastGainOfALimit = 0.01;

/// What a user has now, and how to choose among contenders that are equally good.
struct Preferences {
  Factors factors;
  /// The contender that the user would run instead of this one. Null if that was not measured.
  std::function<const Summary*(const Summary&)> default_for;
  /// What it asks of the user, weightiest first. Less is better.
  std::function<std::vector<double>(const Summary&)> effort;
  /// By how much a plainer one may trail the fastest of its processes, though not shown slower.
  double margin = HUGE_VAL;
  bool default_can_run = true;  // otherwise there is nothing that a change must beat
};

struct Pick {
  const Summary* summary = nullptr;  // null if nothing may be advised
  bool has_verdict = false;
};

/// The plainest of the best, or failing those the fastest, that is the default or beats it.
Pick pick_among(const std::vector<Placing>& placings, const Preferences& preferences);

/// Cases that differ only in what a user could choose. It points into their summaries.
struct Contest {
  /// `varied` are the factors in which the rivals differ.
  Contest(Contenders rivals, Factors varied);

  Contenders contenders;  // in the order of the sweep
  Factors factors;
  std::vector<Placing> placings;  // the best first
  /// What to use if one overlaps. Of those not shown to be slower, it changes fewest defaults, and
  /// it changes any only if it beats the default. Null with one contender, too few rounds, a
  /// default that was not measured, or times that are not the settings' own.
  const Summary* favourite = nullptr;
  /// The favourite, unless the advice is not to overlap.
  const Summary* pick = nullptr;

  const Summary& best() const { return *placings.front().summary; }
  /// The favourite, or for want of one, the best.
  const Summary& chosen() const { return favourite != nullptr ? *favourite : best(); }
  /// How many of the factors are not at their default.
  std::size_t changes_in(const Summary& summary) const;
  /// The contender of the same size that changes nothing. Null if that was not measured.
  const Summary* default_for(const Summary& summary) const;
  Estimate ratio(const Summary& over, const Summary& under) const {
    return time_ratio(over, under, contenders.size());
  }

  /// The contender whose serial run is fastest. A setting that throttles the collective slows its
  /// own, and would flatter itself.
  const Summary& fastest_serial() const { return *serials_.front(); }
  /// Over the serial run with those settings. Empty where that does other work.
  Estimate gain_over_serial(const Summary& summary) const;
  /// The verdict on that gain.
  Verdict overlap_verdict(const Summary& summary) const;

 private:
  Contenders serials_;  // the fastest, and its like at the other sizes
};

/// Every case that was measured in full is in one, perhaps alone.
std::vector<Contest> contests_in(const std::vector<Summary>& summaries);

/// Those that more rounds would be wasted on. Each has had enough for its own verdicts.
Contenders clear_losers(const Contest& contest);

}  // namespace overlap
