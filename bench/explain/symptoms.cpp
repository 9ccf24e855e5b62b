#include <fmt/format.h>

#include "bench/explain/causes.hpp"

namespace overlap::inline explain {
namespace {

/// The rank that is named in nearly every round, or kNone. By chance, one of two ranks is last in 9
/// rounds of 10 once in 50 times.
double always_last(const Summary& real, Figure rank) {
  const std::vector<double> last = values_of(real.rounds, rank);
  const double usual = percentile(last, 0.5);
  return 10 * std::ranges::count(last, usual) >= 9 * std::ssize(last) ? usual : kNone;
}

Cause judge_late_gate(const Summary& real) {
  constexpr double kMoreThanABarrierUs = 100;  // over TCP, ranks leave one tens of us apart
  const double rank = always_last(real, &Figures::last_to_start);
  const double spread_us = real[&Figures::start_spread_us].median;
  if (!applies(rank) || !(spread_us > kMoreThanABarrierUs))
    return {CauseKind::late_rank, Blame::no, "no one rank keeps the others waiting"};
  return {CauseKind::late_rank, Blame::reproduces,
          fmt::format("rank {} is last to start, by {}, which these times leave out and a training "
                      "step would not",
                      rank, format_time(spread_us))};
}

}  // namespace

Cause judge_clocks(const Summary& real, bool slows) {
  Cause cause{.kind = CauseKind::clocks, .slowdown = real[&Figures::clock_ratio]};
  if (cause.slowdown.count == 0) {
    cause.detail = "NVML gave no clocks";
    return cause;
  }
  cause.detail = fmt::format(
      "{:.0f} MHz after compute alone, {:.0f} MHz after overlap{}{}",
      real[&Figures::compute_clock_mhz].median, real[&Figures::overlap_clock_mhz].median,
      real.throttle.empty() ? "" : ", held back by ", join(real.throttle, " and "));
  const bool fell = slows && judge(cause.slowdown) == Verdict::above;
  // The clock follows the power drawn over several short arms, so it is then the same after each.
  constexpr double kSettlingUs = 200'000;
  if (slows && !fell && !real.throttle.empty() && real[&Figures::compute_us].median < kSettlingUs) {
    cause.detail +=
        "; arms this short cannot show which is to blame, so raise --calls until one lasts 200 ms";
    return cause;
  }
  cause.blame =
      fell ? blame_for((cause.slowdown.median - 1) / (real[&Figures::lane_slowdown].median - 1))
           : Blame::no;
  return cause;
}

Cause judge_stall(const Summary& real, const Summary* longer) {
  if (real.missed_each_other()) return {CauseKind::stall, Blame::skipped, "nothing overlapped"};
  if (!real.has(Flag::blocked))
    return {CauseKind::stall, Blame::no, "no call stood still for a collective's length"};
  if (longer == nullptr || longer->status != Status::ok) {
    return {CauseKind::stall, Blame::skipped,
            "calls seem to wait for the collective, but no longer one ran" +
                (longer == nullptr ? "" : ": " + longer->reason)};
  }
  const auto typical = [](const Summary& summary, Figure figure) { return summary[figure].median; };
  const double follows =
      (typical(*longer, &Figures::stall_us) - typical(real, &Figures::stall_us)) /
      (typical(*longer, &Figures::message_us) - typical(real, &Figures::message_us));
  const bool confirmed = follows >= 0.6 && follows <= 1.5 &&
                         judge(paired_ratio(*longer, real, &Figures::stall_us)) == Verdict::above;
  return {CauseKind::stall, confirmed ? Blame::reproduces : Blame::no,
          fmt::format("a call waits {} for a collective of {}, and {} for one of {}: the delay {}",
                      format_time(typical(real, &Figures::stall_us)),
                      format_time(typical(real, &Figures::message_us)),
                      format_time(typical(*longer, &Figures::stall_us)),
                      format_time(typical(*longer, &Figures::message_us)),
                      confirmed ? "follows it" : "does not follow it")};
}

Cause judge_late_start(const Summary& real) {
  const double delay_us = real.observed.start_delay_us;
  if (!applies(delay_us))
    return {CauseKind::late_start, Blame::skipped, "CUPTI saw no kernel of NCCL's beside compute"};
  if (!real.has(Flag::late_start))
    return {CauseKind::late_start, Blame::no, "the collective gets its SMs at once"};
  return {
      CauseKind::late_start, Blame::reproduces,
      fmt::format("the collective starts {} late, since compute holds every SM; a call takes {}",
                  format_time(delay_us), format_time(real[&Figures::call_us].median))};
}

Cause judge_late_rank(const Summary& real, int ranks) {
  if (ranks == 1) return {CauseKind::late_rank, Blame::skipped, "there is one rank"};
  if (real.item.collective == CollectiveKind::send_recv && ranks > 3) {
    return {CauseKind::late_rank, Blame::skipped,
            "a rank waits for its neighbours alone, so one with fast links looks like a late one"};
  }
  const double usual = always_last(real, &Figures::last_rank);
  const double wait_us = real[&Figures::in_flight_spread_us].median;
  const bool counts = wait_us > 0.05 * real[&Figures::in_flight_us].median &&
                      wait_us > 0.01 * real[&Figures::overlap_us].median;
  const Blame blame = applies(usual) && counts
                          ? blame_for(wait_us / real[&Figures::comm_excess_us].median)
                          : Blame::no;
  if (blame == Blame::no) return judge_late_gate(real);
  return {CauseKind::late_rank, blame,
          fmt::format("rank {} is last, and the others' collectives wait up to {} a round for it",
                      usual, format_time(wait_us))};
}

}  // namespace overlap::inline explain
