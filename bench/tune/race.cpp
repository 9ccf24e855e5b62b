#include "bench/tune/race.hpp"

#include <algorithm>
#include <numeric>

namespace overlap::inline tune {
namespace {

/// Each time is divided by its round's median over all racers, so that a round in which the machine
/// was slow counts against no one.
std::vector<std::size_t> fastest_first(const StepTimes& times) {
  const std::size_t rounds = std::ranges::min(times, {}, &std::vector<double>::size).size();
  std::vector<double> typical;
  for (std::size_t round = 0; round < rounds; ++round) {
    std::vector<double> all;
    for (const std::vector<double>& each : times) all.push_back(each[round]);
    typical.push_back(median(all));
  }
  std::vector<double> scores;
  for (const std::vector<double>& each : times)
    scores.push_back(median(paired_ratios(each, typical)));
  std::vector<std::size_t> order(times.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(scores[i], i); });
  return order;
}

/// By how much a racer must have lost every round so far. One slow round can be noise.
double clear_margin(std::size_t rounds) {
  return rounds == 1 ? 2 : rounds == 2 ? 1.1 : 1 + kLeastChange;
}

/// Many near-equals would otherwise race for ever, to no one's gain.
std::size_t places_after(std::size_t rounds) {
  return rounds < 3 ? SIZE_MAX : rounds < 5 ? 8 : rounds < 8 ? 5 : kFinalists;
}

}  // namespace

std::size_t leader_of(const StepTimes& times) { return fastest_first(times).front(); }

std::vector<Stage> judge_race(const StepTimes& times, bool last_round) {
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

std::vector<bool> settled(const StepTimes& times, double precision) {
  const std::vector<double>& leader = times[leader_of(times)];
  std::vector<bool> answers;
  for (const std::vector<double>& each : times) {
    const Estimate ratio = estimate(paired_ratios(each, leader));
    answers.push_back(ratio.count >= kLeastRounds &&
                      (judge(ratio) == Verdict::above || is_within(ratio, precision)));
  }
  return answers;
}

}  // namespace overlap::inline tune
