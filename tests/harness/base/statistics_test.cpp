#include <numeric>

#include "harness/measure/race.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

Estimate of_one_to(std::size_t count) {
  std::vector<double> values(count);
  std::iota(values.rbegin(), values.rend(), 1);
  return estimate(values);
}

// The ranks are those of the sign test at 1.6% a side, from SciPy's binomial distribution.
TEST(Estimate, UsesOrderStatistics) {
  for (const auto& [count, rank] :
       {std::pair(6U, 1U), {10U, 2U}, {20U, 5U}, {100U, 39U}, {10000U, 4893U}}) {
    const Estimate result = of_one_to(count);
    EXPECT_EQ(result.median, (count + 1) / 2.0);
    EXPECT_EQ(result.lo, rank);
    EXPECT_EQ(result.hi, count + 1 - rank);
  }
}

TEST(Estimate, HasNoIntervalBelowSixValues) {
  EXPECT_EQ(of_one_to(5).median, 3);
  EXPECT_FALSE(applies(of_one_to(5).lo));
}

TEST(Estimate, LeavesOutWhatDoesNotApply) {
  EXPECT_EQ(estimate({kNone, 4, 2}).median, 3);
  EXPECT_EQ(mean({kNone, 4, 2}), 3);
  EXPECT_FALSE(applies(median({kNone})));
}

TEST(Percentile, IsByNearestRank) {
  std::vector<double> values(200);
  std::iota(values.begin(), values.end(), 1);
  EXPECT_EQ(percentile(values, 0.99), 198);
  EXPECT_EQ(percentile(values, 1), 200);
}

TEST(Verdict, NeedsTheIntervalAndTheFloorAndTenRounds) {
  EXPECT_EQ(judge({1.03, 1.01, 1.06, 10}), Verdict::above);
  EXPECT_EQ(judge({0.97, 0.90, 0.99, 10}), Verdict::below);
  EXPECT_EQ(judge({1.015, 1.01, 1.02, 10}), Verdict::tied);
  EXPECT_EQ(judge({1.03, 0.99, 1.04, 10}), Verdict::tied);
  EXPECT_EQ(judge({1.30, 0.99, 1.50, 10}), Verdict::inconclusive);
  EXPECT_EQ(judge({2.00, 1.90, 2.10, 9}), Verdict::inconclusive);
  EXPECT_EQ(judge({}), Verdict::none);
}

TEST(AutoCalls, CoverTwiceTheCollectiveInAPowerOfTwo) {
  EXPECT_EQ(auto_calls(100, 1700, 2000), 64);
  EXPECT_EQ(auto_calls(100, 1600, 2000), 32);
  EXPECT_EQ(auto_calls(500, 0, 40000), 128);
  EXPECT_EQ(auto_calls(1e6, 10, 10), 8);
  EXPECT_EQ(auto_calls(1e-3, 1e6, 10), kMostCalls);
}

TEST(Stopping, WaitsForEveryRatio) {
  std::vector<Round> rounds = steady(gemm_case(), sample_with_overlap(110)).rounds;
  EXPECT_TRUE(is_precise(rounds, 0.02));
  rounds[0][0].overlap_us = 200;  // one outlier is outside the interval
  EXPECT_TRUE(is_precise(rounds, 0.02));
  rounds[1][0].overlap_us = 115;
  EXPECT_FALSE(is_precise(rounds, 0.02));
  EXPECT_TRUE(is_precise(rounds, 0.05));
}

TEST(Stopping, EndsAtPrecisionOrBudgetButNotBeforeTenRounds) {
  const Method adaptive{.budget_s = 5};
  EXPECT_EQ(expected_rounds(adaptive, 7, 0.1, true), 10);
  EXPECT_EQ(expected_rounds(adaptive, 12, 1, true), 12);
  EXPECT_EQ(expected_rounds(adaptive, 12, 1, false), 60);
  EXPECT_EQ(expected_rounds(adaptive, 12, 6, false), 12);
  EXPECT_EQ(expected_rounds(adaptive, 2, 60, false), 10);
  EXPECT_EQ(expected_rounds({.rounds = 3}, 1, 60, true), 3);
}

}  // namespace
}  // namespace overlap
