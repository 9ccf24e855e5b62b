#include "bench/explain/causes.hpp"

#include "bench/explain/symptoms.hpp"

namespace overlap {
namespace {

constexpr double kShareThatReproduces = 0.7;
constexpr double kShareThatCounts = 0.15;
constexpr double kLeastShareOfTarget = 0.8;

/// A load that fell short of the collective's footprint can be harmless where the collective is
/// not.
void doubt_a_weak_load(Cause& cause) {
  const LoadSpec& load = cause.stand_in->item.load;
  const double target = load.kind == LoadKind::memory ? load.gb_per_s
                        : load.kind == LoadKind::sm   ? load.count
                                                      : 0;
  const double achieved = (*cause.stand_in)[&Figures::load_achieved].median;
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

/// Where stamps take time, a load can slow the stamps themselves: PCIe copies do on an H100. There
/// the harm is the time lost in the runs without them.
bool events_can_mislead(const Summary& real) { return real[&Figures::stamp_ratio].count > 0; }

/// A load is judged by its share of the real harm. `holder` takes the same SMs or CPU time and
/// moves nothing, so its harm is not the load's. If the collective costs compute 100 us, the memory
/// load 90 and the holder 50, then memory's share is (90 - 50) / 100, which is `partly`. A load is
/// cleared only if even the top of its interval would not reproduce the harm.
Cause judge_load(CauseKind kind, const Summary& load, const Summary* holder,
                 const Explanation& so_far) {
  Cause cause{kind, CauseVerdict::skipped, Grounds::load_not_run};
  cause.stand_in = &load;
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
  if (cause.stand_in->status != Status::ok || real.item.path == Path::staged) return;
  const double link =
      static_cast<double>(cause.stand_in->item.total) / real[&Figures::comm_us].median / 1000;
  const double pcie = (*cause.stand_in)[&Figures::load_achieved].median / 2;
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
    const std::vector<double> harm = values_of(cause.stand_in->rounds, figure);
    return real.observed.holds_no_sm() && cause.reference != nullptr
               ? paired_ratios(harm, values_of(cause.reference->rounds, figure))
               : harm;
  };
  const Cause* worst = nullptr;
  for (const Cause& cause : causes) {
    if (cause.stand_in == nullptr || !cause.is_named()) continue;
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

CauseVerdict blame_for(double share) {
  return share >= kShareThatReproduces ? CauseVerdict::reproduces
         : share >= kShareThatCounts   ? CauseVerdict::partly
                                       : CauseVerdict::no;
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
