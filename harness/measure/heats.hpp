#pragma once

#include "harness/base/statistics.hpp"
#include "harness/contest/ranking.hpp"
#include "harness/figures/sample.hpp"

// Which of many candidates are worth a final, judged by fewer runs than a verdict needs.
namespace overlap {

inline constexpr std::size_t kFinalists = 3;

/// What is known of those that are still racing.
struct HeatEvidence {
  RoundTimes times_us;
  std::vector<double> predicted_us;
  std::vector<double> repeats_us =
      {};  // of any one candidate: all that tells the first round's noise
};

/// What the latest round does to each racer; `final` is still racing. With `last_round`, only
/// kFinalists go on, and one more that the evidence could not tell from them.
std::vector<Stage> judge_heat(const HeatEvidence& evidence, bool last_round);

}  // namespace overlap
