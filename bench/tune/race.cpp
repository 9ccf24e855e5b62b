#include "bench/tune/race.hpp"

#include <algorithm>
#include <numeric>

namespace overlap::inline tune {
namespace {

/// By how much a racer must have lost every round so far. One slow round can be noise.
double clear_margin(std::size_t rounds) {
  return rounds == 1 ? 2 : rounds == 2 ? 1.1 : 1 + kLeastChange;
}

/// Many near-equals would otherwise race for ever, to no one's gain.
std::size_t places_after(std::size_t rounds) {
  return rounds < 3 ? SIZE_MAX : rounds < 5 ? 8 : rounds < 8 ? 5 : kFinalists;
}

}  // namespace

std::vector<Stage> judge_race(const RoundTimes& times, bool last_round) {
  const std::vector<std::size_t> order = fastest_first(times);
  const std::vector<double>& leader = times[order.front()];
  std::size_t places = last_round ? kFinalists : places_after(leader.size());
  std::vector<Stage> stages(times.size());
  for (const std::size_t racer : order) {
    const bool lost =
        percentile(paired_ratios(times[racer], leader), 0) > clear_margin(leader.size());
    stages[racer] = lost ? Stage::dropped : places > 0 ? Stage::final : Stage::outraced;
    if (stages[racer] == Stage::final) --places;
  }
  return stages;
}

std::vector<bool> settled(const RoundTimes& times, double precision) {
  const std::vector<double>& leader = times[leader_of(times)];
  std::vector<bool> answers;
  for (const std::vector<double>& each : times) {
    const Estimate ratio = estimate(paired_ratios(each, leader), times.size());
    answers.push_back(ratio.count >= kLeastRounds &&
                      (judge(ratio) == Verdict::above || is_within(ratio, precision)));
  }
  return answers;
}

}  // namespace overlap::inline tune
