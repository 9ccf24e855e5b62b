#include "harness/contest/contest.hpp"

#include <random>

#include "bench/advice/paste.hpp"
#include "bench/advice/sentences.hpp"
#include "harness/plan/plan.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

const RunFacts kTwoGpus{.backend = BackendKind::cuda, .ranks = 2};

Summary timed(const Case& item, const Launches& launches) {
  Measurement measurement{.item = item, .calls = 10};
  for (std::size_t launch = 0; launch < launches.size(); ++launch) {
    for (const double time : launches[launch]) {
      Sample sample = sample_with_overlap(time);
      sample.launch_number = static_cast<double>(launch);
      measurement.rounds.push_back({sample, sample});
    }
  }
  return summarise(measurement, kTwoGpus);
}

Summary with_ctas(int ctas, double time, Priority priority = Priority::normal) {
  Case item = gemm_case();
  item.max_ctas = ctas;
  item.priority = priority;
  return timed(item, {std::vector(10, time)});
}

/// Each launch is steady in itself.
Summary with_variable(const std::string& value, const std::vector<double>& launch_times) {
  Case item = gemm_case();
  item.env = parse_variables("NCCL_ALGO=" + value);
  Launches launches;
  for (const double time : launch_times) launches.emplace_back(3, time);
  return timed(item, launches);
}

std::string answer(const std::vector<Summary>& summaries) {
  return conclusion_of(topics_in(summaries).at(0)).text();
}

std::vector<std::string> pasted(const std::vector<Summary>& summaries) {
  return paste_for(contests_in(summaries).at(0), kTwoGpus).lines;
}

bool any_is_slower(const std::vector<Summary>& summaries) {
  return contests_in(summaries).at(0).placings.back().verdict == SettingVerdict::slower;
}

TEST(Contest, SaysWhatToSetAndWhatMattered) {
  std::vector<Summary> all;
  for (const Priority priority : {Priority::normal, Priority::high}) {
    for (const auto& [ctas, time] : {std::pair(0, 120.0), {2, 200.0}, {8, 100.0}})
      all.push_back(with_ctas(ctas, priority == Priority::high ? time - 1 : time, priority));
  }
  EXPECT_THAT(answer(all),
              testing::StartsWith(
                  "Set max-ctas 8: it is 1.20x as fast as the default. Mattered: max-ctas (2 "
                  "takes 2.00x as long). Did not matter: priority. Overlap pays: it is 1.40x"));
  EXPECT_THAT(pasted(all), ElementsAre("export NCCL_MAX_CTAS=8"));
}

TEST(Contest, PrefersTheDefaultInATie) {
  const std::vector<Summary> all = {with_ctas(8, 100), with_ctas(0, 101)};
  const Contest contest = contests_in(all).at(0);
  EXPECT_EQ(&contest.best(), all.data());
  EXPECT_EQ(contest.pick, &all[1]);
  EXPECT_THAT(pasted(all), IsEmpty());
}

TEST(Contest, AdvisesNothingWithoutTheDefault) {
  const std::vector<Summary> all = {with_ctas(1, 130), with_ctas(2, 100)};
  EXPECT_THAT(answer(all), testing::StartsWith("No advice: the default was not measured"));
  EXPECT_EQ(contests_in(all).at(0).pick, nullptr);
  EXPECT_THAT(pasted(all), IsEmpty());
}

TEST(Contest, PassesOverAPlainerSettingThatWasNotShownToBeatTheDefault) {
  std::vector<double> noisy(10, 112);
  std::fill_n(noisy.begin(), 3, 90);
  const std::vector<Summary> all = {with_ctas(0, 110), timed(with_ctas(8, 1).item, {noisy}),
                                    with_ctas(8, 100, Priority::high)};
  const Contest contest = contests_in(all).at(0);
  EXPECT_EQ(contest.placings[1].summary, &all[1]);
  EXPECT_EQ(contest.pick, &all[2]);
}

TEST(Contest, NamesAPinnedSettingAndDoesNotAdviseIt) {
  EXPECT_THAT(pasted({with_ctas(2, 120), with_ctas(2, 100, Priority::high)}),
              ElementsAre(testing::StartsWith("# measured with max-ctas 2"),
                          testing::StartsWith("export TORCH_NCCL_HIGH_PRIORITY=1")));
}

TEST(Contest, PastesASizeOnlyIfTheListGoesOnTowardsDdpsOwn) {
  const auto with_sizes = [](const std::vector<std::pair<Bytes, double>>& times) {
    std::vector<Summary> all;
    for (const auto& [mib, time] : times) {
      Case item = gemm_case();
      item.size = mib * kMiB;
      item.total = 256 * kMiB;
      all.push_back(timed(item, {std::vector(10, time)}));
    }
    return all;
  };
  EXPECT_THAT(pasted(with_sizes({{1, 120}, {2, 100}})), IsEmpty());
  EXPECT_THAT(answer(with_sizes({{1, 120}, {2, 100}})), HasSubstr("stop short of DDP's own"));
  EXPECT_THAT(pasted(with_sizes({{64, 100}, {128, 120}})), IsEmpty());
  EXPECT_THAT(pasted(with_sizes({{2, 100}, {4, 120}})),
              testing::Contains(HasSubstr("bucket_cap_mb=2")));
}

TEST(Contest, DoesNotCallASizeTheDefault) {
  std::vector<Summary> all = {with_ctas(0, 100), with_ctas(2, 130), with_ctas(0, 200),
                              with_ctas(2, 200)};
  all[2].item.size = all[3].item.size = kKiB;
  EXPECT_THAT(answer(all),
              testing::StartsWith("Set size 1M, and keep the default (max-ctas auto)"));
}

TEST(Launches, TooFewGiveNoPickEvenWhereSizesDiffer) {
  std::vector<Summary> all;
  for (const char* value : {"Tree", "unset"}) {
    for (const Bytes size : {kKiB, kMiB}) {
      Case item = with_variable(value, {}).item;
      item.size = size;
      all.push_back(timed(item, Launches(3, std::vector(4, size == kKiB ? 200.0 : 100.0))));
    }
  }
  EXPECT_EQ(contests_in(all).at(0).pick, nullptr);
}

TEST(Contest, GainsOverTheFastestSerialRun) {
  std::vector<Summary> all = {with_ctas(0, 125), with_ctas(2, 112)};
  for (Figures& round : all[1].rounds) round.serial_us = 280;
  EXPECT_DOUBLE_EQ(decide(contests_in(all).at(0)).gain_over_serial.median, 1.25);
}

TEST(Contest, RanksOnlyWhatSharedRoundsAndWork) {
  std::vector<Summary> all = {with_ctas(0, 120), with_ctas(8, 100)};
  EXPECT_EQ(contests_in(all).size(), 1U);
  all[1].calls = 20;
  EXPECT_EQ(contests_in(all).size(), 2U);
  all[1].calls = 10;
  for (Summary& each : all) each.rounds[0].launch_number = kNone;
  EXPECT_EQ(contests_in(all).size(), 2U);
}

TEST(Contest, DropsOnlyClearLosersOfALargeOneAndNeverTheDefault) {
  std::vector<Summary> all = {with_ctas(0, 150), with_ctas(1, 300), with_ctas(2, 104),
                              with_ctas(4, 100)};
  EXPECT_THAT(clear_losers(contests_in(all).at(0)), IsEmpty());
  for (const int ctas : {8, 16, 32}) all.push_back(with_ctas(ctas, 101));
  EXPECT_THAT(clear_losers(contests_in(all).at(0)), ElementsAre(&all[1]));
}

TEST(Contest, ASearchIsSettledOnceEachIsSlowerOrPrecise) {
  std::vector<Summary> all = {with_ctas(0, 100), with_ctas(1, 120), with_ctas(2, 100.5)};
  EXPECT_TRUE(are_settled(rank_contenders(pointers_to(all)), 0.02));
  EXPECT_THAT(shown_slower(rank_contenders(pointers_to(all))), ElementsAre(&all[1]));
  all.push_back(timed(with_ctas(4, 1).item, {{90, 90, 90, 90, 105, 105, 110, 110, 110, 110}}));
  EXPECT_FALSE(are_settled(rank_contenders(pointers_to(all)), 0.02));
}

TEST(Contest, ManyEqualsRarelyHaveALoser) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> noise(5, 0.1);
  int alarms = 0;
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Summary> all;
    for (int ctas = 1; ctas <= 12; ++ctas) {
      std::vector<double> times(20);
      for (double& time : times) time = noise(random);
      all.push_back(timed(with_ctas(ctas, 1).item, {times}));
    }
    if (any_is_slower(all)) ++alarms;
  }
  EXPECT_LE(alarms, 8);
}

TEST(Launches, ThatFallInTwoModesRarelyMakeALoser) {
  std::mt19937 random(1);
  std::normal_distribution<double> jitter(1, 0.02);
  int alarms = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<Summary> all;
    for (const char* value : {"a", "b", "c", "d"}) {
      std::vector<double> times(6);
      for (double& time : times) time = (random() % 2 == 0 ? 590 : 1370) * jitter(random);
      all.push_back(with_variable(value, times));
    }
    if (any_is_slower(all)) ++alarms;
  }
  EXPECT_LE(alarms, 9);
}

TEST(Launches, WidenTheIntervalAndAreNeededForAVerdict) {
  const Summary uneven = with_variable("Ring", {100, 100, 100, 100, 100, 130});
  EXPECT_DOUBLE_EQ(uneven[&Figures::overlap_us].hi, 130);
  EXPECT_THAT(answer({uneven, with_variable("unset", std::vector(6, 200.0))}),
              HasSubstr("Set NCCL_ALGO=Ring: it is 2.00x"));
  std::vector<Summary> few = {uneven, with_variable("unset", std::vector(6, 200.0))};
  for (Figures& round : few[1].rounds) round.launch_number = 0;
  EXPECT_THAT(answer(few), HasSubstr("No advice: a verdict needs the ranks started 4 times"));
}

// Of the 924 orders of 6 against 6, 12 give a side 4 pairs or fewer (1.3%), and 19 give it 5
// (2.1%).
TEST(Launches, HaveTheRankSumTestsInterval) {
  const Launches over = {{1}, {10}, {100}, {1000}, {1e4}, {1e5}};
  const Launches under = {{1}, {2}, {3}, {4}, {5}, {6}};
  EXPECT_DOUBLE_EQ(ratio_between(over, under, 2).lo, 1.0 / 2);
  EXPECT_DOUBLE_EQ(ratio_between(over, under, 4).lo, 1.0 / 5);
  EXPECT_LT(ratio_between(over, under, 20).lo, 1.0 / 6);
}

TEST(Launches, ShareTheRoundsThatWereAskedFor) {
  std::vector<int> rounds;
  for (int launch = 0; launch < 6; ++launch)
    rounds.push_back(share_of_launch({.rounds = 10}, launch, 6).rounds);
  EXPECT_THAT(rounds, ElementsAre(2, 2, 2, 2, 1, 1));
}

}  // namespace
}  // namespace overlap
