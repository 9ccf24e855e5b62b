#include "harness/measure/agreement.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

double hidden(const Figures& round) {
  return std::ranges::find(figure_table(), "hidden", &FigureRow::name)->in(round);
}

TEST(Figures, TimesAreTheSlowestRanksAndSlowdownsTheMean) {
  Sample slow = sample_with_overlap(130);
  slow.compute_us = 104;
  slow.overlap_compute_us = 120;
  slow.met_call_us = 25;
  slow.met_message_us = 52;
  slow.coverage = 0.6;
  const Figures figures = figures_of(Round{sample_with_overlap(110), slow});
  EXPECT_EQ(figures.compute_us, 104);
  EXPECT_EQ(figures.overlap_us, 130);
  EXPECT_EQ(figures.compute_lost_us, 16);
  EXPECT_DOUBLE_EQ(figures.compute_slowdown, (1.5 + 2.5) / 2);
  EXPECT_DOUBLE_EQ(figures.comm_slowdown, (1.1 + 1.3) / 2);
  EXPECT_DOUBLE_EQ(figures.coverage, 0.5);
  EXPECT_DOUBLE_EQ(figures.speedup, 140.0 / 130);
  EXPECT_DOUBLE_EQ(hidden(figures), (104.0 + 40 - 130) / 40);
  EXPECT_DOUBLE_EQ(figures.ideal_speedup, 140.0 / 104);
}

TEST(Figures, HiddenIsNotClamped) {
  EXPECT_EQ(hidden(figures_of(Round{sample_with_overlap(100)})), 1);
  EXPECT_EQ(hidden(figures_of(Round{sample_with_overlap(140)})), 0);
  EXPECT_EQ(hidden(figures_of(Round{sample_with_overlap(180)})), -1);
}

TEST(Figures, RatiosAreFormedWithinARound) {
  std::vector<Round> rounds;
  for (const auto& [serial, overlap] : {std::pair(10.0, 5.0), {20.0, 40.0}, {90.0, 30.0}}) {
    rounds.push_back({{.serial_us = serial, .overlap_us = overlap}});
  }
  EXPECT_EQ(estimate_of(figures_of(rounds), &Figures::speedup).median,
            2);  // the medians give 20/30
}

TEST(Summary, HasBandwidthTailsAndTheWorstRank) {
  Measurement measurement = steady(gemm_case(), sample_with_overlap(110), 50);
  for (Round& round : measurement.rounds) round[1].met_call_us = 30;
  measurement.rounds[0][0].call_times_us = {70, 80};
  measurement.rounds[1][0].call_times_us = {10, 90};
  const Summary summary = summarise(measurement, kTwoHostRanks);
  EXPECT_DOUBLE_EQ(summary.algbw_gb_per_s(40), 16 * 1048576 / 40e-6 / 1e9);
  EXPECT_EQ(summary.call_p99_us, 70);  // the 198th of 200
  EXPECT_EQ(summary.call_max_us, 90);
  EXPECT_EQ(summary.worst_rank, 1);
  EXPECT_EQ(summary.worst_rank_slowdown, 3);
}

std::vector<Flag> flags_with(double Sample::* field, double value) {
  Sample sample = sample_with_overlap(110);
  sample.*field = value;
  return summarise(steady(gemm_case(), sample), kTwoHostRanks).flags;
}

TEST(Summary, RaisesEachFlag) {
  EXPECT_THAT(flags_with(&Sample::starved, 0.01), IsEmpty());
  EXPECT_THAT(flags_with(&Sample::starved, 0.03), ElementsAre(Flag::launch_bound));
  EXPECT_THAT(flags_with(&Sample::blocked_calls, 1), ElementsAre(Flag::blocked));
  EXPECT_THAT(flags_with(&Sample::solo_message_us, 29), ElementsAre(Flag::diluted));
  EXPECT_THAT(flags_with(&Sample::stamped_overlap_us, 120), ElementsAre(Flag::stamps));
  Machine machine = two_gpus();
  machine[1].cpu.cpus = {1, 2};
  EXPECT_THAT(summarise(steady(gemm_case(), sample_with_overlap(110)),
                        facts_of(machine, BackendKind::cuda, true))
                  .flags,
              ElementsAre(Flag::oversubscribed));
}

TEST(Summary, BlamesNoContentionForALateHost) {
  Sample sample = sample_with_overlap(110);
  sample.blocked_calls = 1;
  EXPECT_EQ(
      summarise(steady(gemm_case(), sample), kTwoHostRanks).verdict(&Figures::compute_slowdown),
      Verdict::above);
  sample.starved = 0.3;
  const Summary late = summarise(steady(gemm_case(), sample), kTwoHostRanks);
  EXPECT_THAT(late.flags, ElementsAre(Flag::launch_bound));
  EXPECT_EQ(late.verdict(&Figures::compute_slowdown), Verdict::inconclusive);
  EXPECT_EQ(late.verdict(&Figures::speedup), Verdict::inconclusive);
  EXPECT_EQ(late[&Figures::compute_lost_us].count, 0);
}

TEST(RankWaits, AMessageTakesWhatTheLastRankToArriveSaw) {
  Round round(2, sample_with_overlap(110));
  // Rank 1 is last to the first message, and rank 0 to the others. Its compute had ended by the
  // third.
  separate_waiting(
      {{{10, 12, 10}, {45, 15, 10}, {45, 15, kNone}}, {{14, 10, 10}, {15, 20, 12}, {15, 20, 12}}},
      round);
  EXPECT_EQ(round[0].rank_wait_us, 30);
  EXPECT_EQ(round[1].rank_wait_us, 7);
  EXPECT_EQ(figures_of(round).comm_slowdown, 1.5);
  EXPECT_EQ(figures_of(round).rank_wait_us, 30);
  round[0].met_message_us = 90;
  EXPECT_DOUBLE_EQ(figures_of(round).slowest_ranks_comm_slowdown, 44.0 / 40);
}

}  // namespace
}  // namespace overlap
