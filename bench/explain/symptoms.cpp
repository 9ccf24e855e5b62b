#include "bench/explain/symptoms.hpp"

#include <algorithm>

namespace overlap {
namespace {

/// The rank that is named in nearly every round, or kNone. By chance, one of two ranks is last in 9
/// rounds of 10 once in 50 times.
double always_last(const Summary& real, Figure rank) {
  const std::vector<double> last = values_of(real.rounds, rank);
  const double usual = percentile(last, 0.5);
  return 10 * std::ranges::count(last, usual) >= 9 * std::ssize(last) ? usual : kNone;
}

Cause late_rank(CauseVerdict verdict, Grounds grounds, double rank) {
  return {.kind = CauseKind::late_rank, .verdict = verdict, .grounds = grounds, .rank = rank};
}

Cause judge_late_gate(const Summary& real) {
  constexpr double kMoreThanABarrierUs = 100;  // over TCP, ranks leave one tens of us apart
  const double rank = always_last(real, &Figures::last_to_start);
  return applies(rank) && real[&Figures::start_spread_us].median > kMoreThanABarrierUs
             ? late_rank(CauseVerdict::reproduces, Grounds::last_to_start, rank)
             : late_rank(CauseVerdict::no, Grounds::nobody_late, kNone);
}

}  // namespace

Cause judge_clocks(const Summary& real, bool slows) {
  const Estimate ratio = real[&Figures::clock_ratio];
  const auto cause = [&](CauseVerdict verdict, Grounds grounds) {
    return Cause{CauseKind::clocks, verdict, grounds, ratio};
  };
  if (ratio.count == 0) return cause(CauseVerdict::skipped, Grounds::no_clocks);
  if (slows && judge(ratio) == Verdict::above) {
    return cause(blame_for((ratio.median - 1) / (real[&Figures::stream_slowdown].median - 1)),
                 Grounds::clocks_read);
  }
  if (slows && !real.throttle.empty() && real[&Figures::compute_us].median < kClockSettlingUs)
    return cause(CauseVerdict::skipped, Grounds::clocks_unsettled);
  return cause(CauseVerdict::no, Grounds::clocks_read);
}

Cause judge_stall(const Summary& real, const Summary* longer) {
  // A call that waits for the whole collective waits 1 us more for each that the collective gains.
  // It waits less if it arrives midway, and more if the collective is slowed in turn.
  constexpr double kLeastSlope = 0.6;
  constexpr double kMostSlope = 1.5;
  const auto cause = [&](CauseVerdict verdict, Grounds grounds) {
    return Cause{
        .kind = CauseKind::stall, .verdict = verdict, .grounds = grounds, .reference = longer};
  };
  if (real.missed_each_other()) return cause(CauseVerdict::skipped, Grounds::nothing_overlapped);
  if (!real.has(Flag::blocked)) return cause(CauseVerdict::no, Grounds::no_stall);
  if (longer == nullptr || longer->status != Status::ok)
    return cause(CauseVerdict::skipped, Grounds::no_longer_run);

  const auto growth = [&](Figure figure) { return (*longer)[figure].median - real[figure].median; };
  const double slope = growth(&Figures::stall_us) / growth(&Figures::message_us);
  const bool follows = slope >= kLeastSlope && slope <= kMostSlope &&
                       judge(paired_ratio(*longer, real, &Figures::stall_us)) == Verdict::above;
  return cause(follows ? CauseVerdict::reproduces : CauseVerdict::no, Grounds::longer_run);
}

Cause judge_late_start(const Summary& real) {
  if (!applies(real.observed.start_delay_us))
    return {CauseKind::late_start, CauseVerdict::skipped, Grounds::no_nccl_kernel};
  if (!real.has(Flag::late_start))
    return {CauseKind::late_start, CauseVerdict::no, Grounds::prompt_start};
  return {CauseKind::late_start, CauseVerdict::reproduces, Grounds::start_delayed};
}

Cause judge_late_rank(const Summary& real, int ranks) {
  // A wait must matter both to the collectives and to the whole run.
  constexpr double kLeastShareOfFlight = 0.05;
  constexpr double kLeastShareOfRun = 0.01;
  if (ranks == 1) return late_rank(CauseVerdict::skipped, Grounds::one_rank, kNone);
  if (real.item.collective == CollectiveKind::send_recv && ranks > 3)
    return late_rank(CauseVerdict::skipped, Grounds::neighbours_only, kNone);

  const double usual = always_last(real, &Figures::last_rank);
  const double wait_us = real[&Figures::in_flight_spread_us].median;
  const bool counts = wait_us > kLeastShareOfFlight * real[&Figures::in_flight_us].median &&
                      wait_us > kLeastShareOfRun * real[&Figures::overlap_us].median;
  const CauseVerdict verdict = applies(usual) && counts
                                   ? blame_for(wait_us / real[&Figures::comm_excess_us].median)
                                   : CauseVerdict::no;
  return verdict == CauseVerdict::no ? judge_late_gate(real)
                                     : late_rank(verdict, Grounds::last_to_arrive, usual);
}

}  // namespace overlap
