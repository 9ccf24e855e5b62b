#include "bench/explain/causes.hpp"

#include <algorithm>

#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

constexpr double kShareThatReproduces = 0.7;
constexpr double kShareThatCounts = 0.15;
constexpr double kLeastShareOfTarget = 0.8;

/// A load that fell short of the collective's footprint can be harmless where the collective is
/// not.
void doubt_a_weak_load(Cause& cause) {
  const LoadSpec& load = cause.load_case->item.load;
  const double target = load.kind == LoadKind::memory ? load.gb_per_s
                        : load.kind == LoadKind::sm   ? load.count
                                                      : 0;
  const double achieved = (*cause.load_case)[&Figures::load_achieved].median;
  if (cause.verdict != CauseVerdict::no || !(achieved < kLeastShareOfTarget * target)) return;
  cause.verdict = CauseVerdict::skipped;
  cause.grounds = Grounds::weak_load;
  cause.needed = target;
  cause.reached = achieved;
}

Estimate paired_difference(const Summary& one, const Summary& other, Figure figure) {
  std::vector<double> differences;
  for (std::size_t i = 0; i < std::min(one.rounds.size(), other.rounds.size()); ++i) {
    differences.push_back(one.rounds[i].*figure - other.rounds[i].*figure);
  }
  return estimate(differences);
}

/// Where events take time, a load can slow the events themselves: PCIe copies do on an H100. There
/// the harm is the time lost in the runs without them.
bool events_can_mislead(const Summary& real) { return real[&Figures::stamp_ratio].count > 0; }

/// For a cause that does this share of the real harm.
CauseVerdict blame_for(double share) {
  return share >= kShareThatReproduces ? CauseVerdict::reproduces
         : share >= kShareThatCounts   ? CauseVerdict::partly
                                       : CauseVerdict::no;
}

/// A load is judged by its share of the real harm. `holder` takes the same SMs or CPU time and
/// moves nothing, so its harm is not the load's. If the collective costs compute 100 us, the memory
/// load 90 and the holder 50, then memory's share is (90 - 50) / 100, which is `partly`. A load is
/// cleared only if even the top of its interval would not reproduce the harm.
Cause judge_load(CauseKind kind, const Summary& load, const Summary* holder,
                 const Explanation& so_far) {
  Cause cause{kind, CauseVerdict::skipped, Grounds::load_not_run};
  cause.load_case = &load;
  if (load.status != Status::ok) return cause;
  if (load.is_host_limited()) {
    cause.grounds = Grounds::load_host_limited;
    return cause;
  }
  const Summary& real = *so_far.real;
  const auto own = [&](Figure figure) {
    return holder != nullptr ? paired_difference(load, *holder, figure) : load[figure];
  };
  cause.slowdown = holder != nullptr ? paired_ratio(load, *holder, &Figures::compute_slowdown)
                                     : load[&Figures::compute_slowdown];
  cause.lost_us = own(&Figures::compute_lost_us).median;
  cause.grounds = Grounds::load_ran;
  cause.reference = holder;
  const Verdict real_harm = real.verdict(&Figures::compute_slowdown);
  if (real_harm == Verdict::none || real_harm == Verdict::inconclusive) {
    cause.grounds = Grounds::harm_unknown;
    return cause;
  }
  cause.verdict = CauseVerdict::no;
  if (!so_far.slows) return cause;

  const Figure figure =
      events_can_mislead(real) ? &Figures::compute_lost_us : &Figures::compute_slowdown;
  const double unharmed = events_can_mislead(real) ? 0 : 1;
  const Estimate harm = own(figure);
  const auto share = [&](double value) {
    return (value - (holder != nullptr ? 0 : unharmed)) / (real[figure].median - unharmed);
  };
  if (judge(cause.slowdown) == Verdict::above && share(harm.lo) > 0) {
    cause.verdict = blame_for(share(harm.median));
  } else if (share(harm.hi) >= kShareThatReproduces) {
    cause.verdict = CauseVerdict::skipped;
    cause.grounds = Grounds::too_noisy;
  }
  doubt_a_weak_load(cause);
  return cause;
}

/// A link that cannot carry the collective's bytes in its time is not the one that it uses.
void rule_out_slow_pcie(Cause& cause, const Summary& real) {
  if (cause.load_case->status != Status::ok || real.item.path == Path::staged) return;
  const double link =
      static_cast<double>(cause.load_case->item.total) / real[&Figures::comm_us].median / 1000;
  const double pcie = (*cause.load_case)[&Figures::load_achieved].median / 2;
  if (!(link > 2 * pcie)) return;
  cause = {CauseKind::pcie, CauseVerdict::skipped, Grounds::other_path};
  cause.needed = link;
  cause.reached = pcie;
}

Estimate unexplained_by(const std::vector<Cause>& causes, const Summary& real) {
  const Figure figure =
      events_can_mislead(real) ? &Figures::stream_slowdown : &Figures::compute_slowdown;
  // The memory load holds SMs. Where the collective holds none, their harm is taken out.
  const auto harm_of = [&](const Cause& cause) {
    const std::vector<double> harm = values_of(cause.load_case->rounds, figure);
    return real.observed.holds_no_sm() && cause.reference != nullptr
               ? paired_ratios(harm, values_of(cause.reference->rounds, figure))
               : harm;
  };
  const Cause* worst = nullptr;
  for (const Cause& cause : causes) {
    if (cause.load_case == nullptr || !cause.is_named()) continue;
    if (worst == nullptr || median(harm_of(cause)) > median(harm_of(*worst))) worst = &cause;
  }
  return worst == nullptr
             ? real[figure]
             : estimate(paired_ratios(values_of(real.rounds, figure), harm_of(*worst)));
}

/// Why the run can neither blame nor clear.
std::optional<Grounds> why_unfit(const Summary& real) {
  if (real.has(Flag::shared_gpu)) return Grounds::shared_gpu;
  if (real.is_host_limited()) return Grounds::host_limited;
  if (std::ssize(real.rounds) < kLeastRounds) return Grounds::few_rounds;
  return std::nullopt;
}

void withhold_if_unfit(std::vector<Cause>& causes, const Summary& real) {
  const std::optional<Grounds> unfit = why_unfit(real);
  if (!unfit) return;
  for (Cause& cause : causes) {
    if (cause.verdict == CauseVerdict::skipped && cause.slowdown.count == 0)
      continue;  // it did not run
    cause.verdict = CauseVerdict::skipped;
    cause.grounds = *unfit;
  }
}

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

Cause judge_late_start(const Summary& real) {
  if (!applies(real.observed.start_delay_us))
    return {CauseKind::late_start, CauseVerdict::skipped, Grounds::no_nccl_kernel};
  if (!real.has(Flag::late_start))
    return {CauseKind::late_start, CauseVerdict::no, Grounds::prompt_start};
  return {CauseKind::late_start, CauseVerdict::reproduces, Grounds::start_delayed};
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
  if (real.item.imbalance > 1 && usual == kBusiestRank &&
      has_collective(real.item.chain, CollectiveKind::all_to_all)) {
    const Cause late_gate = judge_late_gate(real);
    return late_gate.is_named() ? late_gate
                                : late_rank(CauseVerdict::no, Grounds::busy_expert, kNone);
  }
  const CauseVerdict verdict = applies(usual) && counts
                                   ? blame_for(wait_us / real[&Figures::comm_excess_us].median)
                                   : CauseVerdict::no;
  return verdict == CauseVerdict::no ? judge_late_gate(real)
                                     : late_rank(verdict, Grounds::last_to_arrive, usual);
}

}  // namespace

bool is_share_of_the_slowdown(CauseKind kind) {
  using enum CauseKind;
  switch (kind) {
    case sm:
    case memory:
    case pcie:
    case cpu:
    case clocks: return true;
    case stall:
    case late_start:
    case late_rank:
    case control: break;
  }
  return false;
}

bool waits_for_every_sm(const Summary& real) {
  return real.has(Flag::blocked) && (has_knob(real.item.compute, KernelKnob::bn_mode) ||
                                     real.observed.launch_type == "cooperative");
}

const Cause* Explanation::named(CauseKind kind) const {
  const auto found = std::ranges::find(causes, kind, &Cause::kind);
  return found != causes.end() && found->is_named() ? &*found : nullptr;
}

std::vector<const Cause*> Explanation::culprits() const {
  std::vector<const Cause*> found;
  for (const Cause& cause : causes) {
    if (cause.is_named() && is_share_of_the_slowdown(cause.kind)) found.push_back(&cause);
  }
  sort_by(found,
          [](const Cause* each) { return std::pair(each->verdict, -each->slowdown.median); });
  return found;
}

const Summary& real_case(const ReportedRun& run) {
  for (const Summary& each : run.summaries) {
    if (std::ranges::count(run.manifest.added_cases, each.item) == 0) return each;
  }
  throw InputError(run.name + ": summary.csv lacks the case that was explained");
}

Explanation find_causes(const Summary& real, const std::vector<Summary>& summaries,
                        const RunFacts& facts) {
  const auto find = [&](LoadKind load, bool collective = false) -> const Summary* {
    const auto found = std::ranges::find_if(summaries, [&](const Summary& each) {
      return &each != &real && each.item.load.kind == load &&
             each.item.has_collective() == collective;
    });
    return found == summaries.end() ? nullptr : &*found;
  };
  Explanation result{&real, real.verdict(&Figures::compute_slowdown) == Verdict::above, {}, {}};
  if (real.status != Status::ok) return result;
  if (events_can_mislead(real) && !(real[&Figures::compute_lost_us].lo > 0)) result.slows = false;

  const auto add = [&](CauseKind kind, LoadKind load_kind, const Summary* holder = nullptr) {
    const Summary* const load = find(load_kind);
    if (load == nullptr) return;
    result.causes.push_back(judge_load(
        kind, *load, holder != nullptr && holder->status == Status::ok ? holder : nullptr, result));
    if (kind == CauseKind::pcie) rule_out_slow_pcie(result.causes.back(), real);
  };
  if (real.observed.holds_no_sm())
    result.causes.push_back({CauseKind::sm, CauseVerdict::no, Grounds::holds_no_sm});
  else
    add(CauseKind::sm, LoadKind::sm);
  add(CauseKind::memory, LoadKind::memory,
      find(facts.backend == BackendKind::cuda ? LoadKind::sm : LoadKind::cpu));
  add(CauseKind::pcie, LoadKind::pcie);
  add(CauseKind::cpu, LoadKind::cpu);
  if (result.slows) result.unexplained = unexplained_by(result.causes, real);
  if (facts.backend == BackendKind::cuda) {
    result.causes.insert(result.causes.end(),
                         {judge_clocks(real, result.slows), judge_late_start(real)});
  }
  result.causes.insert(result.causes.end(), {judge_stall(real, find(LoadKind::none, true)),
                                             judge_late_rank(real, facts.ranks)});
  add(CauseKind::control, LoadKind::none);

  withhold_if_unfit(result.causes, real);
  return result;
}

}  // namespace overlap
