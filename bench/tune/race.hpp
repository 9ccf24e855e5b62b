#pragma once

#include "harness/base/statistics.hpp"
#include "harness/model/sample.hpp"

// Which candidates of `tune` are worth more rounds.
namespace overlap::inline tune {

/// For each candidate, its step in each round. All ran in the first rounds; some may have left
/// since.
using StepTimes = std::vector<std::vector<double>>;

inline constexpr std::size_t kFinalists = 3;
inline constexpr int kMostFinalRounds = 30;

/// The candidate that is fastest over the rounds that all have run, each against its round's
/// median.
std::size_t leader_of(const StepTimes& times);

/// What the latest round does to each racer; `final` is still racing. With `last_round`, only
/// kFinalists go on.
std::vector<Stage> judge_race(const StepTimes& times, bool last_round);

/// Whether each is settled against the leader: shown slower, or known to within `precision`.
std::vector<bool> settled(const StepTimes& times, double precision);

}  // namespace overlap::inline tune
