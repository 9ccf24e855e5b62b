#include "bench/run/report.hpp"
#include "bench/advice/sentences.hpp"
#include "harness/output/report.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

Summary at(Bytes size, double overlap_us, std::size_t rounds = 10) {
  return summarise(steady(gemm_case(size), sample_with_overlap(overlap_us), rounds), kTwoHostRanks);
}

std::string conclusion(const std::vector<Summary>& series) { return conclusion_of(series).text(); }

std::string printed(const std::vector<Summary>& summaries, Format format = Format::table,
                    const std::vector<std::string>& notes = {}) {
  Machine machine = two_gpus();
  for (RankInfo& rank : machine) rank.device = {};
  return render(sweep_report({"", {.machine = machine}, summaries}, notes), format,
                {.verbose = true});
}

TEST(Conclusion, GivesBestSizeVerdictAndBound) {
  EXPECT_EQ(
      conclusion({at(kKiB, 150), at(kMiB, 112)}),
      "Overlap pays: it is 1.25x as fast as no overlap, with messages of 1 MiB. The calls that "
      "overlap a collective take 1.50x as long. The best message size is 1 MiB. "
      "Perfect overlap could gain at most 1.40x.");
}

TEST(Conclusion, ClaimsNoMoreThanWasShown) {
  EXPECT_THAT(conclusion({at(kMiB, 175)}),
              HasSubstr("Do not overlap: it is 25% slower than no overlap"));
  EXPECT_THAT(conclusion({at(kMiB, 139)}), HasSubstr("Overlap does not pay: it is 1.01x"));
  EXPECT_THAT(conclusion({at(kKiB, 113), at(kMiB, 112)}),
              HasSubstr("No message size is measurably best"));
  EXPECT_THAT(conclusion({at(kKiB, 150, 3), at(kMiB, 112, 3)}),
              AllOf(HasSubstr("inconclusive"), Not(HasSubstr("The best message size"))));
}

TEST(Conclusion, NeverBoundsTheGainBelowWhatWasMeasured) {
  EXPECT_THAT(conclusion({at(kMiB, 70)}), HasSubstr("at most 2.00x"));
}

TEST(Conclusion, DoesNotRuleOutAGainThatTheNoiseAllows) {
  Summary noisy = at(kMiB, 140);
  for (std::size_t i = 0; i < noisy.rounds.size(); ++i) {
    noisy.rounds[i].speedup = i < 4 ? 0.8 : 0.99;
    noisy.rounds[i].ideal_speedup = i < 6 ? 0.98 : 1.2;
  }
  EXPECT_THAT(conclusion({noisy}),
              AllOf(HasSubstr("at most 1.20x"), Not(HasSubstr("would gain nothing"))));
}

TEST(Conclusion, GivesTheUnstampedSlowdownWhereStampsMatter) {
  Summary sensitive = at(kMiB, 112);
  sensitive.flags = {Flag::stamps};
  EXPECT_THAT(conclusion({sensitive}),
              HasSubstr("without them, all the kernels together take 1.05x"));
}

TEST(Conclusion, IsWithheldWhenNothingOverlapped) {
  Summary serial = at(16 * kMiB, 140);
  for (Figures& round : serial.rounds) round.coverage = 0;
  EXPECT_THAT(conclusion({serial}), HasSubstr("nothing overlapped. Use smaller sizes"));
  EXPECT_THAT(printed({at(kMiB, 112), serial}),
              AllOf(HasSubstr("waited for the last kernel (at 16M)"),
                    HasSubstr("best message size is 1 MiB")));
}

TEST(Conclusion, DoesNotJudgeOverlapAgainstAnUnloadedSerialArm) {
  Summary loaded = at(kMiB, 175);
  loaded.item.load = parse_load("sm:8");
  EXPECT_THAT(conclusion({loaded}),
              AllOf(HasSubstr("compute takes 1.50x as long"), Not(HasSubstr("does not pay"))));
}

TEST(Conclusion, IsWithheldWhenRanksShareAGpu) {
  Summary shared = at(kMiB, 112);
  shared.flags = {Flag::shared_gpu};
  EXPECT_THAT(conclusion({shared}), HasSubstr("No conclusion"));
}

TEST(Report, NamesItsBackEndAndSkips) {
  const Summary skipped = summarise(
      {.item = gemm_case(kKiB), .status = Status::skipped, .reason = "why not"}, kTwoHostRanks);
  EXPECT_THAT(printed({skipped, at(kMiB, 112)}),
              AllOf(testing::StartsWith("host back end, 2 ranks on Test CPU"),
                    HasSubstr("skipped: why not (at 1K)"), HasSubstr("These are CPU figures.")));
}

TEST(Report, HasNoMatrixForCasesThatDifferInNothing) {
  Summary unset = at(kMiB, 112);
  unset.item.env = parse_variables("NCCL_ALGO=unset");
  EXPECT_THAT(printed({at(kMiB, 112), unset}),
              AllOf(HasSubstr("Overlap pays"), Not(HasSubstr("Slowdown by"))));
}

TEST(Report, KeepsANoteAsTextInMarkdown) {
  EXPECT_THAT(printed({at(kMiB, 112)}, Format::markdown, {"<b>|*x*\n# y"}),
              HasSubstr("- \\<b\\>\\|\\*x\\* \\# y\n"));
}

}  // namespace
}  // namespace overlap
