#include <random>

#include "harness/measure/heats.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

using enum Stage;

/// With a prediction that favours no one.
std::vector<Stage> judged(const RoundTimes& times, bool last_round = false) {
  return judge_heat({times, std::vector(times.size(), 100.0), {100, 100.5, 99.5, 100}}, last_round);
}

TEST(Heats, OneRunDropsOnlyTheHopelessOrThosePredictedToLose) {
  EXPECT_THAT(judged({{100}, {180}, {210}}), ElementsAre(final, final, dropped));
  EXPECT_THAT(judge_heat({{{100}, {130}, {110}}, {100, 120, 120}, {100, 101, 99, 100}}, false),
              ElementsAre(final, dropped, final));
}

TEST(Heats, TheSameLossCountsOnlyWhereTheNoiseIsSmaller) {
  EXPECT_THAT(judged({{100, 101, 100}, {108, 108, 109}, {101, 100, 101}}),
              ElementsAre(final, dropped, final));
  EXPECT_THAT(judged({{100, 101, 100}, {108, 108, 109}, {92, 125, 101}}),
              ElementsAre(final, final, final));
}

TEST(Heats, DriftBetweenRoundsCancels) {
  EXPECT_THAT(judged({{100, 300, 200}, {105, 315, 210}, {101, 300, 201}}),
              ElementsAre(final, dropped, final));
}

TEST(Heats, EqualsAreCutToTheFinalistsWithoutBeingCalledSlower) {
  EXPECT_THAT(judged({{101.5, 101.5}, {100, 100}, {101, 101}, {100.2, 100.2}, {100.5, 100.5}}),
              ElementsAre(outraced, final, outraced, final, final));
  EXPECT_THAT(judged({{104}, {100}, {103}, {101}, {102}}, true),
              ElementsAre(outraced, final, final, final, final));
}

TEST(Heats, SeldomLosesTheBestToNoise) {
  // The best leads its nearest rival by 4%, and a run varies by 5%.
  const std::vector<double> truth = {100, 104, 105, 106, 108, 110, 120, 140};
  std::mt19937 random(1);
  std::lognormal_distribution<double> noise(0, 0.05);
  int lost = 0;
  for (int trial = 0; trial < 500; ++trial) {
    HeatEvidence race{RoundTimes(truth.size()),
                      truth,
                      {noise(random), noise(random), noise(random), noise(random)}};
    for (int round = 1; round <= 6 && race.times_us.size() > kFinalists; ++round) {
      for (std::size_t i = 0; i < race.times_us.size(); ++i)
        race.times_us[i].push_back(race.predicted_us[i] * noise(random));
      const std::vector<Stage> stages = judge_heat(race, round == 6);
      for (std::ptrdiff_t i = std::ssize(stages); i-- > 0;) {
        if (stages[static_cast<std::size_t>(i)] == final) continue;
        race.times_us.erase(race.times_us.begin() + i);
        race.predicted_us.erase(race.predicted_us.begin() + i);
      }
    }
    lost += race.predicted_us.front() == 100 ? 0 : 1;
  }
  EXPECT_LE(lost, 10);
}

}  // namespace
}  // namespace overlap
