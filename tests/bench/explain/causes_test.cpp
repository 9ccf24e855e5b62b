#include "bench/explain/causes.hpp"
#include "bench/explain/remedies.hpp"
#include "bench/explain/sentences.hpp"
#include "bench/explain/synthetic_loads.hpp"
#include "harness/measure/observe.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

const RunFacts kTestGpus{.backend = BackendKind::cuda, .ranks = 2, .processor = "Test GPU"};

/// Of C = 100, with calls of 10 alone.
Sample harmed(double slowdown, double lost_us) {
  Sample sample = sample_with_overlap(100 + lost_us);
  sample.met_call_us = 10 * slowdown;
  sample.overlap_compute_us = 100 + lost_us;
  return sample;
}

Case beside(LoadKind load, LaunchMode launch = LaunchMode::gated) {
  Case item = gemm_case();
  item.collective = CollectiveKind::none;
  item.load = {load, 1};
  item.launch = launch;
  return item;
}

struct Judged {
  CauseVerdict verdict;
  std::string detail;
};

/// The first is the real case.
Judged cause_in(const std::vector<Measurement>& measurements, CauseKind kind) {
  std::vector<Summary> summaries;
  for (const Measurement& each : measurements) summaries.push_back(summarise(each, kTestGpus));
  const std::vector<Cause> causes = find_causes(summaries[0], summaries, kTestGpus).causes;
  const Cause& cause = *std::ranges::find(causes, kind, &Cause::kind);
  return {cause.verdict, detail_of(cause, summaries[0])};
}

TEST(Causes, AStarvedCpuIsBlamedOnlyWhenLaunchingLive) {
  Sample starved = harmed(1.5, 20);
  starved.starved = 0.3;
  Case live = gemm_case();
  live.launch = LaunchMode::live;
  EXPECT_EQ(
      cause_in({steady(live, starved), steady(beside(LoadKind::cpu, LaunchMode::live), starved)},
               CauseKind::cpu)
          .verdict,
      CauseVerdict::reproduces);
  EXPECT_EQ(cause_in({steady(gemm_case(), starved), steady(beside(LoadKind::cpu), starved)},
                     CauseKind::cpu)
                .verdict,
            CauseVerdict::skipped);
}

TEST(Causes, AFallingClockIsNamedWithItsReason) {
  Sample sample = harmed(1.25, 25);
  sample.compute_clock_mhz = sample.overlap_clock_mhz = 1980;
  EXPECT_EQ(cause_in({steady(gemm_case(), sample)}, CauseKind::clocks).verdict, CauseVerdict::no);
  sample.overlap_throttle = 0x4 | 0x1;
  EXPECT_EQ(cause_in({steady(gemm_case(), sample)}, CauseKind::clocks).verdict,
            CauseVerdict::skipped);
  sample.overlap_clock_mhz = 1575;
  const Judged clocks = cause_in({steady(gemm_case(), sample)}, CauseKind::clocks);
  EXPECT_EQ(clocks.verdict, CauseVerdict::reproduces);
  EXPECT_THAT(clocks.detail, HasSubstr("1575 MHz after overlap, held back by power-cap"));
  EXPECT_TRUE(summarise(steady(gemm_case(), sample), kTestGpus).has(Flag::throttled));
}

TEST(Causes, ALoadThatSlowsOnlyTheStampsIsCleared) {
  const Measurement real = steady(gemm_case(), harmed(1.13, 13));
  EXPECT_EQ(
      cause_in({real, steady(beside(LoadKind::pcie), harmed(1.13, 1))}, CauseKind::pcie).verdict,
      CauseVerdict::no);
  EXPECT_EQ(
      cause_in({real, steady(beside(LoadKind::pcie), harmed(1.13, 5))}, CauseKind::pcie).verdict,
      CauseVerdict::partly);
}

TEST(Causes, NoiseAndTooFewRoundsClearNothing) {
  Measurement noisy = steady(beside(LoadKind::sm), harmed(0.9, -10));
  std::fill_n(noisy.rounds.begin(), 5, Round{harmed(1.6, 30), harmed(1.6, 30)});
  EXPECT_EQ(cause_in({steady(gemm_case(), harmed(1.5, 20)), noisy}, CauseKind::sm).verdict,
            CauseVerdict::skipped);
  EXPECT_EQ(cause_in({steady(gemm_case(), harmed(1.5, 20), 9),
                      steady(beside(LoadKind::sm), harmed(1, 0), 9)},
                     CauseKind::sm)
                .verdict,
            CauseVerdict::skipped);
}

TEST(Causes, ADelayThatDoesNotFollowTheCollectiveIsNoStall) {
  Sample blocked = harmed(1.5, 20);
  blocked.blocked_calls = 1;
  blocked.stall_us = 40;
  Sample longer = blocked;
  longer.solo_message_us = 80;
  EXPECT_EQ(cause_in({steady(gemm_case(), blocked), steady(gemm_case(2 * kMiB), longer)},
                     CauseKind::stall)
                .verdict,
            CauseVerdict::no);
  longer.stall_us = 78;
  EXPECT_EQ(cause_in({steady(gemm_case(), blocked), steady(gemm_case(2 * kMiB), longer)},
                     CauseKind::stall)
                .verdict,
            CauseVerdict::reproduces);
}

TEST(StandIns, BusyThreadsGetACpuLoadOfAsManyCores) {
  Sample sample = harmed(1.5, 20);
  sample.collective_cpu_us = 1.9 * 120;
  const Summary real = summarise(steady(gemm_case(), sample), kTestGpus);
  const auto cases = synthetic_cases_for(real, footprint_of(real, kTestGpus, 24), kTestGpus, false);
  EXPECT_EQ(format_load(cases.at(0).item.load), "sm:24");
  EXPECT_EQ(cases.at(0).item.burst_us, 40);
  EXPECT_EQ(format_load(cases.at(3).item.load), "cpu:2");
}

TEST(StandIns, PcieCarriesWhatLeavesTheHost) {
  RunFacts facts = kTestGpus;
  facts.ranks = 16;
  const auto pcie = [&](int hosts, const char* transport, bool nvlink) {
    facts.hosts = hosts;
    Measurement measured = steady(gemm_case(), harmed(1.5, 20));
    measured.observed.transport = transport;
    const Summary real = summarise(measured, facts);
    const Measurement found =
        synthetic_cases_for(real, footprint_of(real, facts, 0), facts, nvlink).at(2);
    return found.status == Status::ok ? found.item.size : 0;
  };
  const Bytes sent = kMiB * 30 / 16;
  EXPECT_EQ(pcie(1, "NVLS + P2P", true), 0U);
  EXPECT_EQ(pcie(1, "SHM", true), sent);
  EXPECT_EQ(pcie(2, "NET/IB + P2P", true), sent / 8);
  EXPECT_EQ(pcie(2, "", true), sent / 8);
  EXPECT_EQ(pcie(2, "NET/IB + P2P", false), sent);
}

TEST(Causes, PcieIsRuledOutOnlyByTheBytesThatWouldCrossIt) {
  // The collective's 16M take 40 us, which is 419 GB/s, and PCIe reaches 50 each way.
  Sample copies = harmed(1.5, 20);
  copies.load_achieved = 100;
  Case load = beside(LoadKind::pcie);
  const Measurement real = steady(gemm_case(), harmed(1.5, 20));
  EXPECT_THAT(cause_in({real, steady(load, copies)}, CauseKind::pcie).detail,
              HasSubstr("another path"));
  load.total /= 8;
  EXPECT_EQ(cause_in({real, steady(load, copies)}, CauseKind::pcie).verdict,
            CauseVerdict::reproduces);
}

TEST(Remedies, UseALauncherOnSeveralHosts) {
  RunFacts facts = kTestGpus;
  facts.hosts = 2;
  const Summary real = summarise(steady(gemm_case(), harmed(1.5, 20)), facts);
  for (const CauseKind cause : {CauseKind::sm, CauseKind::pcie, CauseKind::late_rank}) {
    EXPECT_THAT(remedy_for(cause, real, facts).command,
                AllOf(HasSubstr("mpirun -n 2 "), Not(HasSubstr(" -g ")), Not(HasSubstr("--env"))));
  }
}

TEST(KernelNames, LoseTheirNamespacesAndArguments) {
  EXPECT_EQ(short_kernel_name("_ZN5cudnn21bn_bw_1C11_kernel_newIfLi128EEEvf"),
            "bn_bw_1C11_kernel_new");
  EXPECT_EQ(short_kernel_name("_ZN12_GLOBAL__N_14gemmEv"), "gemm");
  EXPECT_EQ(short_kernel_name("nvjet_hsh_128x256"), "nvjet_hsh_128x256");
}

}  // namespace
}  // namespace overlap
