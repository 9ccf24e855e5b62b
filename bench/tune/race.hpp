#pragma once

#include "harness/base/statistics.hpp"
#include "harness/contest/ranking.hpp"
#include "harness/figures/sample.hpp"

// Which candidates of `tune` are worth more rounds.
namespace overlap {

inline constexpr std::size_t kFinalists = 3;
inline constexpr int kMostFinalRounds = 30;
inline constexpr const char* kHadNoTurn = "the budget ran out before its turn";

/// What is known of those that are still racing.
struct RaceEvidence {
  RoundTimes times_us;
  std::vector<double> predicted_us;
  std::vector<double> repeats_us =
      {};  // of any one candidate: all that tells the first round's noise
};

/// What the latest round does to each racer; `final` is still racing. With `last_round`, only
/// kFinalists go on, and one more that the evidence could not tell from them.
std::vector<Stage> judge_race(const RaceEvidence& evidence, bool last_round);

/// Whether each is settled against the leader: shown slower, or known to within `precision`. The
/// intervals allow for all `finalists`, also those that have left, as the report's will.
std::vector<bool> settled(const RoundTimes& times, double precision, std::size_t finalists);

}  // namespace overlap
