#include "bench/compare/comparison.hpp"

#include "tests/support/support.hpp"

namespace overlap {
namespace {

constexpr Figure kTime = kOverlapTime;
constexpr Figure kSpeedup = &Figures::speedup;

Estimate around(double median, double half_width, int rounds = 20) {
  return {median, median - half_width, median + half_width, rounds};
}

ChangeVerdict judged(const std::vector<Estimate>& base, const Estimate& now, Figure metric = kTime,
                     double stretch = 1) {
  return compare_metric(metric, base, now, {0.05, stretch}).verdict;
}

TEST(CompareMetric, SlowerNeedsTheThresholdAndDisjointIntervals) {
  EXPECT_EQ(judged({around(100, 2)}, around(110, 2)), ChangeVerdict::slower);
  EXPECT_EQ(judged({around(100, 2)}, around(90, 2)), ChangeVerdict::faster);
  EXPECT_EQ(judged({around(100, 1)}, around(104, 1)), ChangeVerdict::same);
  EXPECT_EQ(judged({around(100, 6)}, around(110, 6)), ChangeVerdict::inconclusive);
}

TEST(CompareMetric, SameNeedsEvidenceToo) {
  EXPECT_EQ(judged({around(100, 8)}, around(100, 8)), ChangeVerdict::inconclusive);
}

TEST(CompareMetric, FewRoundsAreJudgedIfTheyHaveAnInterval) {
  EXPECT_EQ(judged({around(100, 9, 9)}, around(590, 50, 9)), ChangeVerdict::slower);
  const MetricChange five = compare_metric(kTime, {around(100, 1)}, {590, kNone, kNone, 5}, {0.05});
  EXPECT_EQ(five.verdict, ChangeVerdict::unjudged);
  EXPECT_EQ(five.reason, "the new run has 5 rounds, and an interval needs 6");
}

TEST(CompareMetric, WhatIsNoFigureCannotPass) {
  for (const double value : {kNone, 0.0, -1.0, std::numeric_limits<double>::infinity()}) {
    EXPECT_EQ(judged({around(100, 1)}, around(value, 0)), ChangeVerdict::unjudged) << value;
    EXPECT_EQ(judged({around(value, 0)}, around(100, 1)), ChangeVerdict::unjudged) << value;
  }
}

TEST(CompareMetric, NoiseExcusesNoLargeChange) {
  EXPECT_EQ(judged({{100, 50, 900, 10}}, around(200, 10)), ChangeVerdict::inconclusive);
  EXPECT_EQ(judged({{100, 50, 900, 10}}, around(300, 10)), ChangeVerdict::unjudged);
}

TEST(CompareMetric, OneBadNightStretchesNothing) {
  const std::vector<Estimate> nights = {around(100, 2), around(103, 2), around(300, 6),
                                        around(97, 2), around(101, 2)};
  const MetricChange change = compare_metric(kTime, nights, around(115, 2), {0.05});
  EXPECT_EQ(change.verdict, ChangeVerdict::slower);
  EXPECT_EQ(change.base, 100.5);
  EXPECT_THAT(change.left_out, ElementsAre(2));
}

TEST(CompareMetric, MoreBaselinesMakeItSharper) {
  EXPECT_EQ(judged({around(100, 8)}, around(108, 2)), ChangeVerdict::inconclusive);
  EXPECT_EQ(judged(std::vector(5, around(100, 8)), around(108, 2)), ChangeVerdict::slower);
}

TEST(CompareMetric, ALowerSpeedupIsSlower) {
  EXPECT_EQ(judged({around(1.5, 0.01)}, around(1.2, 0.01), kSpeedup), ChangeVerdict::slower);
}

TEST(CompareMetric, TheBaselinesSpreadCounts) {
  const std::vector<Estimate> drifting = {around(100, 1), around(92, 1), around(112, 1)};
  EXPECT_EQ(judged(drifting, around(110, 1)), ChangeVerdict::inconclusive);
  EXPECT_EQ(judged(drifting, around(120, 1)), ChangeVerdict::slower);
}

TEST(CompareMetric, ManyCasesNeedWiderGaps) {
  EXPECT_EQ(widening(3), 1);
  EXPECT_NEAR(widening(25'000), 4.753 / 2.772, 0.002);  // the normal score of one in a million
  EXPECT_EQ(judged({around(100, 4)}, around(110, 4)), ChangeVerdict::slower);
  EXPECT_EQ(judged({around(100, 4)}, around(110, 4), kTime, widening(25'000)),
            ChangeVerdict::inconclusive);
}

RecordedRun run_taking(const std::vector<double>& times, int calls = 8) {
  RecordedRun run{.name = "run", .facts = kTwoHostRanks};
  for (const double time : times) {
    RecordedCase& each =
        run.cases.emplace_back(RecordedCase{.item = gemm_case(kMiB << run.cases.size())});
    each.item.calls = calls;
    each.metrics[kTime] = around(time, 1);
  }
  return run;
}

std::string outcomes(const std::vector<RecordedRun>& baselines, const RecordedRun& now) {
  std::vector<std::string> words;
  for (const CaseChange& each : compare_runs(baselines, now, {}).cases)
    words.push_back(name_of(each.verdict));
  return join(words, " ");
}

TEST(CompareRuns, MatchesCasesByTheirParameters) {
  RecordedRun now = run_taking({100, 300, 300});
  std::swap(now.cases[0], now.cases[1]);
  EXPECT_EQ(outcomes({run_taking({100, 200})}, now), "same slower new");
}

TEST(CompareRuns, ACaseThatIsNoLongerMeasuredFails) {
  RecordedRun now = run_taking({100, 100, 100});
  now.cases[1].status = Status::failed;
  now.cases[2] = {.item = gemm_case(4 * kMiB), .status = Status::skipped};
  EXPECT_EQ(outcomes({run_taking({100, 100, 100, 100})}, now), "same failed missing missing");
  EXPECT_EQ(outcomes({run_taking({100})}, run_taking({})), "missing");
  EXPECT_TRUE(fails(ChangeVerdict::missing, {}));
  EXPECT_FALSE(fails(ChangeVerdict::inconclusive, {}));
  EXPECT_TRUE(fails(ChangeVerdict::inconclusive, {.fail_inconclusive = true}));
}

TEST(CompareRuns, ASweepOverCallsIsNotDifferentWork) {
  RecordedRun both = run_taking({100}, 8);
  both.cases.push_back(run_taking({200}, 16).cases[0]);
  EXPECT_EQ(outcomes({both}, both), "same same");
  EXPECT_EQ(outcomes({both}, run_taking({200}, 16)), "missing same");
}

TEST(CompareRuns, RefusesWhatIsNotComparable) {
  const auto refusal = [](auto change) {
    RecordedRun now = run_taking({100});
    change(now);
    return complaint([&] { compare_runs({run_taking({100})}, now, {}); });
  };
  EXPECT_THAT(refusal([](RecordedRun& run) { run.facts.backend = BackendKind::cuda; }),
              HasSubstr("different back ends"));
  EXPECT_THAT(refusal([](RecordedRun& run) { run.facts.simulated = true; }),
              HasSubstr("simulated with real"));
  EXPECT_THAT(refusal([](RecordedRun& run) { run.facts.ranks = 4; }),
              HasSubstr("numbers of ranks"));
  EXPECT_THAT(refusal([](RecordedRun& run) { run.cases[0].item.calls = 16; }),
              HasSubstr("Pin calls"));
  EXPECT_THAT(refusal([](RecordedRun& run) { run.cases[0].item.total *= 2; }),
              HasSubstr("different work"));
  EXPECT_THAT(complaint([] {
                compare_runs({run_taking({100}), run_taking({200}, 16)}, run_taking({100}), {});
              }),
              HasSubstr("Pin calls"));
  EXPECT_THAT(complaint([] {
                compare_runs({run_taking({100})}, run_taking({100}), {.metrics = {kSpeedup}});
              }),
              HasSubstr("could never fail"));
}

TEST(CompareRuns, TheBestSizeMovesOnlyBeyondTheNoise) {
  EXPECT_THAT(compare_runs({run_taking({100, 101})}, run_taking({101, 100}), {}).best_sizes,
              IsEmpty());
  const Difference moved =
      compare_runs({run_taking({100, 110})}, run_taking({120, 110}), {}).best_sizes.at(0);
  EXPECT_EQ(moved.base + " " + moved.now, "1M 2M");
}

TEST(CompareRuns, WarnsOfOneBaselineOfOneStart) {
  EXPECT_THAT(compare_runs({run_taking({101})}, run_taking({100}), {}).warnings,
              ElementsAre(AllOf(HasSubstr("drift"), Not(HasSubstr("--metric")))));
  EXPECT_THAT(compare_runs({run_taking({101}), run_taking({99})}, run_taking({100}), {}).warnings,
              IsEmpty());
}

TEST(CompareRuns, ACaseThatABaselineShouldHaveHadIsNotNew) {
  RecordedRun base = run_taking({100});
  base.unreached = {gemm_case(2 * kMiB)};
  EXPECT_EQ(outcomes({base}, run_taking({101, 500, 100})), "same unjudged new");
  EXPECT_EQ(outcomes({base, run_taking({102, 100})}, run_taking({101, 500})), "same slower");
  base = run_taking({100, 100});
  base.cases[1].status = Status::failed;
  EXPECT_EQ(outcomes({base}, run_taking({101, 500})), "same unjudged");
  base.cases[1].status = Status::skipped;
  EXPECT_EQ(outcomes({base}, run_taking({101, 500})), "same inconclusive");
}

/// Six starts of two rounds. In the first `busy` of them, other processes double the time.
RecordedRun run_of_starts(double time, int busy = 0) {
  RecordedRun run = run_taking({time});
  std::vector<Figures> rounds;
  for (int start = 0; start < 6; ++start) {
    const Figures round{.overlap_us = (start < busy ? 2 : 1) * time + start,
                        .launch_number = static_cast<double>(start),
                        .other_cores = start < busy ? 0.5 : 0};
    rounds.insert(rounds.end(), 2, round);
  }
  run.cases[0].take_rounds(rounds);
  return run;
}

TEST(CompareRuns, LoadFromOtherProcessesNeitherFailsARunNorPassesOne) {
  EXPECT_EQ(outcomes({run_of_starts(1000)}, run_of_starts(1001, 2)), "same");
  EXPECT_EQ(outcomes({run_of_starts(1000)}, run_of_starts(1500, 2)), "slower");
  EXPECT_EQ(outcomes({run_of_starts(1000)}, run_of_starts(1001, 6)), "unjudged");
  EXPECT_EQ(outcomes({run_of_starts(1000, 6)}, run_of_starts(1500)), "unjudged");
  EXPECT_EQ(outcomes({run_of_starts(1000, 6), run_of_starts(1001)}, run_of_starts(1500)), "slower");
}

TEST(CompareRuns, OnACpuOnlyThreeBaselinesShowASmallRegression) {
  EXPECT_EQ(outcomes({run_of_starts(1000)}, run_of_starts(1150)), "inconclusive");
  EXPECT_EQ(outcomes({run_of_starts(1000), run_of_starts(1002), run_of_starts(1004)},
                     run_of_starts(1150)),
            "slower");
}

TEST(CompareRuns, ARegressionThatSparesAFewRoundsIsSlower) {
  RecordedRun now = run_of_starts(1500);
  std::vector<Figures>& rounds = now.cases[0].rounds;
  rounds.insert(rounds.begin(), {.overlap_us = 1000, .launch_number = 0});
  EXPECT_EQ(outcomes({run_of_starts(1000)}, now), "slower");
}

TEST(CompareRuns, ACopyOfTheNewRunIsNoBaseline) {
  EXPECT_EQ(outcomes({run_taking({100}), run_taking({900}), run_taking({900})}, run_taking({900})),
            "slower");
}

TEST(CompareRuns, AFinalistThatIsDroppedIsSlowerIfItsStepRose) {
  const auto dropped_at = [](double time, Stage stage = Stage::dropped) {
    RecordedRun run = run_taking({100, time});
    run.cases[1].stage = stage;
    run.cases[1].metrics[kTime] = {time, kNone, kNone, 3};
    return run;
  };
  EXPECT_EQ(outcomes({run_taking({101, 100})}, dropped_at(150)), "same slower");
  EXPECT_EQ(outcomes({run_taking({101, 104})}, dropped_at(105)), "same inconclusive");
  EXPECT_EQ(outcomes({dropped_at(140)}, dropped_at(150)), "same skipped");
  EXPECT_EQ(outcomes({run_taking({101, 100})}, dropped_at(150, Stage::outraced)), "same slower");
  EXPECT_EQ(outcomes({run_taking({101, 100})}, dropped_at(101, Stage::outraced)), "same skipped");
  RecordedRun noisy = run_taking({101, 100});
  noisy.cases[1].metrics[kTime] = around(100, 20);
  EXPECT_EQ(outcomes({noisy}, dropped_at(115)), "same unjudged");
}

}  // namespace
}  // namespace overlap
