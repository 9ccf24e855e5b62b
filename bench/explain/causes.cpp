#include "bench/explain/causes.hpp"

#include <fmt/format.h>

namespace overlap::inline explain {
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
  if (cause.blame != Blame::no || !(achieved < kLeastShareOfTarget * target)) return;
  cause.blame = Blame::skipped;
  cause.detail =
      fmt::format("the load reached only {:.0f} of {:.0f} {}, too little to clear this cause",
                  achieved, target, load_unit(load.kind));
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
bool stamps_can_mislead(const Summary& real) { return real[&Figures::stamp_ratio].count > 0; }

/// `holder` takes the same SMs or CPU time and moves nothing; its harm is not the load's.
Cause judge_load(CauseKind kind, const Summary& load, const Summary* holder,
                 const Explanation& so_far) {
  Cause cause{.kind = kind, .detail = load.reason, .stand_in = &load};
  if (load.status != Status::ok) return cause;
  if (load.is_host_limited()) {
    cause.detail = "the host could not enqueue this load fast enough";
    return cause;
  }
  const Summary& real = *so_far.real;
  const auto own = [&](Figure figure) {
    return holder != nullptr ? paired_difference(load, *holder, figure) : load[figure];
  };
  cause.slowdown = holder != nullptr ? paired_ratio(load, *holder, &Figures::compute_slowdown)
                                     : load[&Figures::compute_slowdown];
  cause.lost_us = own(&Figures::compute_lost_us).median;
  if (holder != nullptr)
    cause.detail =
        fmt::format("over and above {}, which moves no data", format_load(holder->item.load));
  const Verdict real_harm = real.verdict(&Figures::compute_slowdown);
  if (real_harm == Verdict::none || real_harm == Verdict::inconclusive) {
    cause.detail = "whether the collective itself slows compute is not known";
    return cause;
  }
  cause.blame = Blame::no;
  if (!so_far.slows) return cause;

  const Figure figure =
      stamps_can_mislead(real) ? &Figures::compute_lost_us : &Figures::compute_slowdown;
  const double unharmed = stamps_can_mislead(real) ? 0 : 1;
  const Estimate harm = own(figure);
  const auto share = [&](double value) {
    return (value - (holder != nullptr ? 0 : unharmed)) / (real[figure].median - unharmed);
  };
  if (judge(cause.slowdown) == Verdict::above && share(harm.lo) > 0) {
    cause.blame = blame_for(share(harm.median));
  } else if (share(harm.hi) >= kShareThatReproduces) {
    cause.blame = Blame::skipped;
    cause.detail = "too noisy to judge; raise --budget or --rounds";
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
  cause = {.kind = CauseKind::pcie,
           .detail = fmt::format(
               "the collective moves {:.0f} GB/s and PCIe only {:.0f}, so it takes another path",
               link, pcie)};
}

Estimate unexplained_by(const std::vector<Cause>& causes, const Summary& real) {
  const Figure figure =
      stamps_can_mislead(real) ? &Figures::lane_slowdown : &Figures::compute_slowdown;
  const Summary* worst = nullptr;
  for (const Cause& cause : causes) {
    if (cause.stand_in == nullptr || !cause.is_named()) continue;
    if (worst == nullptr || (*cause.stand_in)[figure].median > (*worst)[figure].median)
      worst = cause.stand_in;
  }
  return worst == nullptr ? real[figure] : paired_ratio(real, *worst, figure);
}

/// Why the run can neither blame nor clear, or empty.
std::string why_unfit(const Summary& real) {
  if (real.has(Flag::shared_gpu)) return "the ranks took turns on one GPU";
  if (real.is_host_limited()) return "the host was the limit";
  return std::ssize(real.rounds) < kLeastRounds ? "a verdict needs 10 rounds" : "";
}

void withhold_if_unfit(std::vector<Cause>& causes, const Summary& real) {
  if (why_unfit(real).empty()) return;
  for (Cause& cause : causes) {
    if (cause.blame == Blame::skipped && cause.slowdown.count == 0) continue;  // it did not run
    cause.blame = Blame::skipped;
    cause.detail = why_unfit(real);
  }
}

}  // namespace

Blame blame_for(double share) {
  return share >= kShareThatReproduces ? Blame::reproduces
         : share >= kShareThatCounts   ? Blame::partly
                                       : Blame::no;
}

Explanation find_causes(const std::vector<Summary>& summaries, const RunFacts& facts) {
  const Summary& real = summaries.front();
  const auto find = [&](LoadKind load, bool collective = false) -> const Summary* {
    const auto found =
        std::find_if(summaries.begin() + 1, summaries.end(), [&](const Summary& each) {
          return each.item.load.kind == load && each.item.has_collective() == collective;
        });
    return found == summaries.end() ? nullptr : &*found;
  };
  Explanation result{&real, real.verdict(&Figures::compute_slowdown) == Verdict::above, {}, {}};
  if (real.status != Status::ok) return result;
  if (stamps_can_mislead(real) && !(real[&Figures::compute_lost_us].lo > 0)) result.slows = false;

  const auto add = [&](CauseKind kind, LoadKind load_kind, const Summary* holder = nullptr) {
    const Summary* const load = find(load_kind);
    if (load == nullptr) return;
    result.causes.push_back(judge_load(
        kind, *load, holder != nullptr && holder->status == Status::ok ? holder : nullptr, result));
    if (kind == CauseKind::pcie) rule_out_slow_pcie(result.causes.back(), real);
  };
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

}  // namespace overlap::inline explain
