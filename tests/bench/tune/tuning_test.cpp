#include "bench/tune/tuning.hpp"
#include "bench/report/folder_reports.hpp"
#include "harness/output/report.hpp"
#include "tests/support/policies.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

/// What `tune` prints for candidates with these steps, on one line. The second is the user's own,
/// and `noise_us` is taken off three of its rounds.
std::string advice(const std::vector<std::pair<SchemeSpec, double>>& steps, double noise_us = 0) {
  ReportedRun run{.manifest = {.kind = ResultKind::tuning,
                               .machine = two_gpus(),
                               .model = {{"a", 4 * kMiB}, {"b", 4 * kMiB}}}};
  for (const auto& [policy, step_us] : steps) {
    Measurement measurement = steady({.scheme = policy}, sample_with_overlap(step_us));
    if (run.summaries.size() == 1)
      std::fill_n(measurement.rounds.begin(), 3, Round(2, sample_with_overlap(step_us - noise_us)));
    measurement.buckets = policy.kind == kSerial ? 1 : 2;
    run.manifest.cases.push_back(measurement.item);
    run.summaries.push_back(summarise(measurement, kTwoHostRanks));
  }
  std::vector<std::string> words =
      split(printable(render(result_report(run), Format::table, {.verbose = true})), ' ');
  std::erase(words, "");
  return join(words, " ");
}

TEST(TuningAdvice, OneCandidateBeatsNothing) {
  EXPECT_THAT(advice({{{kSerial}, 140}}),
              AllOf(HasSubstr("Nothing was compared"), Not(HasSubstr("nothing beat")),
                    Not(HasSubstr("is limited by"))));
  EXPECT_THAT(advice({{{kSerial}, 140}, {{kDdp}, 160}}), HasSubstr("Do not overlap: nothing beat"));
  EXPECT_THAT(advice({{{kSerial}, 140}, {{kDdp}, 160}}, 40), HasSubstr("Keep the default of ddp"));
}

TEST(TuningAdvice, KeepsOnlyTheUsersOwnDefault) {
  EXPECT_THAT(advice({{{kSerial}, 140}, {{kDdp}, 111}, {{kXla}, 110}}),
              HasSubstr("Keep the default of ddp"));
  EXPECT_THAT(advice({{{kSerial}, 140}, {{kDdp}, 130}, {{kXla}, 110}}),
              AllOf(HasSubstr("That is no setting of ddp"), Not(HasSubstr("Keep the default")),
                    HasSubstr("To paste: # for xla, not for ddp")));
  EXPECT_THAT(advice({{{kSerial}, 140}, {{kDdp}, 130}, {{kDdp, 4 * kMiB}, 111}, {{kXla}, 110}}),
              HasSubstr("Best setting: ddp, bucket 4M."));
}

TEST(TuningAdvice, ASettingMustBeatTheDefault) {
  EXPECT_THAT(advice({{{kSerial}, 140}, {{kDdp}, 130}, {{kDdp, 4 * kMiB}, 110}}),
              AllOf(HasSubstr("Best setting: ddp, bucket 4M."), HasSubstr("bucket_cap_mb=4")));
}

/// A finished run in which each candidate's rounds all have the same sample.
ReportedRun run_of(const std::vector<std::pair<SchemeSpec, Sample>>& candidates) {
  ReportedRun run{.manifest = {.kind = ResultKind::tuning, .machine = two_gpus()}};
  for (const auto& [policy, sample] : candidates) {
    Measurement measurement = steady({.scheme = policy}, sample);
    measurement.buckets = policy.kind == kSerial ? 1 : 2;
    run.manifest.cases.push_back(measurement.item);
    run.summaries.push_back(summarise(measurement, kTwoHostRanks));
  }
  return run;
}

TEST(TuningAdvice, DoesNotDependOnTheOrderOfTheSavedRows) {
  ReportedRun run = run_of({{{kSerial}, sample_with_overlap(140)},
                            {{kDdp}, sample_with_overlap(130)},
                            {{kXla}, sample_with_overlap(110)}});
  for (std::size_t turn = 0; turn < run.summaries.size(); ++turn) {
    std::ranges::rotate(run.summaries, run.summaries.begin() + 1);
    const Tuning tuning = judge_candidates(run).value_or(Tuning{});
    ASSERT_EQ(tuning.advice, Advice::other_framework);
    EXPECT_EQ(tuning.framework, kDdp);
    EXPECT_EQ(tuning.chosen().summary->item.scheme.kind, kXla);
    EXPECT_DOUBLE_EQ(tuning.gain_over_own_default.median, 130.0 / 110);
  }
}

/// Compute takes 100 us, and the gradients 200 us in one all-reduce.
Bound bound_with(double alone_us, double in_flight_us, double compute_beside_us, double step_us) {
  const Sample serial{.compute_us = 100, .comm_us = 200, .overlap_us = 900, .coverage = 0};
  const Sample ddp{.compute_us = 100,
                   .comm_us = alone_us,
                   .overlap_us = step_us,
                   .overlap_compute_us = compute_beside_us,
                   .coverage = 0.5,
                   .in_flight_us = in_flight_us};
  return judge_candidates(run_of({{{kSerial}, serial}, {{kDdp}, ddp}})).value_or(Tuning{}).bound;
}

TEST(TuningAdvice, TheLargestPartOfTheExposedTimeBoundsTheStep) {
  EXPECT_EQ(bound_with(210, 220, 100, 240), Bound::link);
  EXPECT_EQ(bound_with(500, 510, 100, 530), Bound::latency);
  EXPECT_EQ(bound_with(210, 500, 100, 520), Bound::contention);
  EXPECT_EQ(bound_with(210, 220, 200, 240), Bound::contention);
  EXPECT_EQ(bound_with(210, 220, 100, 104), Bound::compute);
}

}  // namespace
}  // namespace overlap
