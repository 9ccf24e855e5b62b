#include "bench/report/kinds.hpp"
#include "harness/output/render.hpp"
#include "tests/support/policies.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

/// What `tune` prints for candidates with these steps, on one line. The second is the user's own,
/// and `noise_us` is taken off three of its rounds.
std::string advice(const std::vector<std::pair<PolicySpec, double>>& steps, double noise_us = 0) {
  ReportedRun run{.manifest = {.kind = ResultKind::tuning,
                               .machine = two_gpus(),
                               .model = {{"a", 4 * kMiB}, {"b", 4 * kMiB}}}};
  for (const auto& [policy, step_us] : steps) {
    Measurement measurement = steady({.policy = policy}, sample_with_overlap(step_us));
    if (run.summaries.size() == 1)
      std::fill_n(measurement.rounds.begin(), 3, Round(2, sample_with_overlap(step_us - noise_us)));
    measurement.buckets = policy.kind == kSerial ? 1 : 2;
    run.manifest.cases.push_back(measurement.item);
    run.summaries.push_back(summarise(measurement, kTwoHostRanks));
  }
  std::vector<std::string> words = split(printable(render(result_report(run), Format::table)), ' ');
  std::erase(words, "");
  return join(words, " ");
}

TEST(TuningAdvice, OneCandidateBeatsNothing) {
  EXPECT_THAT(advice({{{kSerial}, 140}}),
              AllOf(HasSubstr("Nothing was compared"), Not(HasSubstr("nothing beat")),
                    Not(HasSubstr("bounds"))));
  EXPECT_THAT(advice({{{kSerial}, 140}, {{kDdp}, 160}}), HasSubstr("Do not overlap: nothing beat"));
  EXPECT_THAT(advice({{{kSerial}, 140}, {{kDdp}, 160}}, 40),
              HasSubstr("not shown to beat the default: one all-reduce"));
}

TEST(TuningAdvice, KeepsOnlyTheUsersOwnDefault) {
  EXPECT_THAT(advice({{{kSerial}, 140}, {{kDdp}, 111}, {{kXla}, 110}}),
              HasSubstr("Keep the default of ddp"));
  EXPECT_THAT(advice({{{kSerial}, 140}, {{kDdp}, 130}, {{kXla}, 110}}),
              AllOf(HasSubstr("That is no setting of ddp"), Not(HasSubstr("Keep the default")),
                    HasSubstr("To paste # for xla, not for ddp")));
  EXPECT_THAT(advice({{{kSerial}, 140}, {{kDdp}, 130}, {{kDdp, 4 * kMiB}, 111}, {{kXla}, 110}}),
              HasSubstr("Best setting: ddp, bucket 4M."));
}

TEST(TuningAdvice, ASettingMustBeatTheDefault) {
  EXPECT_THAT(advice({{{kSerial}, 140}, {{kDdp}, 130}, {{kDdp, 4 * kMiB}, 110}}),
              AllOf(HasSubstr("Best setting: ddp, bucket 4M."), HasSubstr("bucket_cap_mb=4")));
}

}  // namespace
}  // namespace overlap
