// How measured cases are ranked.
#pragma once

#include "harness/figures/summary.hpp"

namespace overlap {

/// Measured cases that did the same work.
using Contenders = std::vector<const Summary*>;

Contenders pointers_to(const std::vector<Summary>& summaries);

/// For each contender, its time in each round. All ran in the first rounds; some may have left
/// since.
using RoundTimes = std::vector<std::vector<double>>;

/// Their positions, by the rounds that all have run. Each time is divided by its round's median,
/// so that a round in which the machine was slow counts against no one.
std::vector<std::size_t> fastest_first(const RoundTimes& times);

inline std::size_t leader_of(const RoundTimes& times) { return fastest_first(times).front(); }

/// Its overlapped time in each round, as it would be in a job that keeps it up.
std::vector<double> sustained_times(const Summary& summary);

/// `over`'s figure over `under`'s overlapped time, both as sustained: round by round where they
/// shared rounds, and otherwise launch against launch. The interval allows for that many
/// `contenders`.
Estimate time_ratio(const Summary& over, const Summary& under, std::size_t contenders,
                    Figure figure = &Figures::overlap_us);

/// `tied` is a contender that was not shown to be slower than the best.
enum class SettingVerdict { best, tied, slower };

inline Names<SettingVerdict> spellings_of(SettingVerdict /*tag*/) {
  using enum SettingVerdict;
  return {"verdict", {{"best", best}, {"tied", tied}, {"slower", slower}}};
}

struct Placing {
  const Summary* summary;
  SettingVerdict verdict;
  Estimate over_best;

  /// Whether there were rounds and launches enough to have shown it slower.
  bool is_judged() const { return over_best.count >= kLeastRounds && applies(over_best.lo); }
};

/// Whether the placings say which is fastest: a rival was judged, and so was one from other
/// processes if there are any.
bool has_verdict(const std::vector<Placing>& placings);

/// By overlapped time, the best first. There must be a contender.
std::vector<Placing> rank_contenders(const Contenders& contenders);

/// Those that have had rounds enough to be shown slower than the best.
Contenders shown_slower(const std::vector<Placing>& placings);
/// Whether each is shown slower, or else its time over the best one's is known to `precision`.
bool are_settled(const std::vector<Placing>& placings, double precision);

}  // namespace overlap
