#include "harness/analysis/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/core/axes.hpp"

namespace overlap {
namespace {

using Cases = std::vector<const RecordedCase*>;

/// One case, as each run has it.
struct Match {
  Cases baselines;  // those that measured it
  const RecordedCase* now = nullptr;
};

void require_comparable(const RecordedRun& base, const RecordedRun& now) {
  const auto refuse = [&](std::string_view what, const auto& one, const auto& other) {
    return InputError(fmt::format("cannot compare {}: {} in {}, {} in {}", what, one, base.name,
                                  other, now.name));
  };
  const auto origin = [](const RecordedRun& run) {
    return run.facts.simulated ? "simulated" : "real";
  };
  if (base.facts.backend != now.facts.backend) {
    throw refuse("different back ends", name_of(base.facts.backend), name_of(now.facts.backend));
  }
  if (base.facts.simulated != now.facts.simulated)
    throw refuse("simulated with real results", origin(base), origin(now));
  if ((base.kind == Command::tune) != (now.kind == Command::tune))
    throw refuse("different commands", name_of(base.kind), name_of(now.kind));
  if (base.model != now.model)
    throw InputError(fmt::format(
        "cannot compare different work: {} and {} replayed different models", base.name, now.name));
  if (base.facts.ranks != now.facts.ranks)
    throw refuse("different numbers of ranks", base.facts.ranks, now.facts.ranks);
  if (base.facts.shared_gpu || now.facts.shared_gpu) {
    throw InputError(
        "cannot compare a run whose ranks took turns on one GPU: its times mean nothing");
  }
}

/// A skipped case has no count of calls, and a pilot may choose another, so cases are grouped
/// without it first.
std::string name_without_calls(Case item) {
  item.calls = kAutoCalls;
  return case_name(item);
}

/// The baselines' cases in their order, then those that only the new run has.
std::vector<Match> match_cases(const std::vector<RecordedRun>& baselines, const RecordedRun& now) {
  std::vector<Match> matches;
  std::map<std::string, std::map<int, std::size_t>> positions;
  for (const RecordedRun& run : baselines) {
    for (const RecordedCase& each : run.cases) {
      if (each.status != Status::ok) continue;
      const auto [at, is_new] =
          positions[name_without_calls(each.item)].emplace(each.item.calls, matches.size());
      if (is_new) matches.emplace_back();
      matches[at->second].baselines.push_back(&each);
    }
  }
  for (const RecordedCase& each : now.cases) {
    const auto& by_calls = positions[name_without_calls(each.item)];
    auto at = by_calls.find(each.item.calls);
    if (at == by_calls.end() && each.status != Status::ok) at = by_calls.begin();
    (at == by_calls.end() ? matches.emplace_back() : matches[at->second]).now = &each;
  }
  for (const Match& match : matches) {
    if (match.now != nullptr) continue;
    const Case& item = match.baselines.front()->item;
    const auto other = std::ranges::find_if(now.cases, [&](const RecordedCase& each) {
      Case same_calls = each.item;
      same_calls.calls = item.calls;
      return same_calls == item;
    });
    const auto& by_calls = positions[name_without_calls(item)];
    const auto in_every_baseline = [&](int calls) {
      return by_calls.contains(calls) &&
             matches[by_calls.at(calls)].baselines.size() == match.baselines.size() &&
             match.baselines.size() == baselines.size();
    };
    if (other != now.cases.end() && !in_every_baseline(other->item.calls)) {
      throw InputError(
          fmt::format("cannot compare different work: {} made {} calls in a baseline and {} in {}. "
                      "Pin calls in the config, so that no pilot chooses it",
                      name_without_calls(item), item.calls, other->item.calls, now.name));
    }
  }
  return matches;
}

/// With `--release throughout`, a pilot chooses how much is sent, and the arms' times follow it.
bool is_comparable(std::size_t metric, const RecordedCase& one, const RecordedCase& other) {
  const std::string_view name = kMetrics[metric].name;
  return one.repeats == other.repeats || name == "compute_us" || name.ends_with("_slowdown");
}

std::vector<Estimate> baseline_estimates(const Match& match, std::size_t metric) {
  std::vector<Estimate> estimates;
  for (const RecordedCase* each : match.baselines) {
    if (applies(each->metrics[metric].median) && is_comparable(metric, *each, *match.now))
      estimates.push_back(each->metrics[metric]);
  }
  return estimates;
}

/// How method 2 defines the metric for this case, where method 1 did otherwise.
std::string redefinition(std::string_view metric, const Case& item, const RunFacts& facts) {
  const bool meets_peers = item.has_collective() && facts.ranks > 1;
  if (metric == "comm_slowdown") return meets_peers ? "leaves out waiting for other ranks" : "";
  if (metric == "compute_slowdown") {
    return !item.replays() && (item.has_collective() || item.has_stand_in())
               ? "leaves out a call that the collective waited for"
               : "";
  }
  if (metric == "compute_us" || facts.backend != BackendKind::cuda) return "";
  if (meets_peers && item.launch == LaunchMode::gated) return "starts once the GPUs are aligned";
  return item.needs_head_start() && (metric == "overlap_us" || metric == "speedup")
             ? "gives the collective a head start"
             : "";
}

std::string caveat_on(std::size_t metric, const Match& match, const RunFacts& facts) {
  const bool same_method = std::ranges::all_of(match.baselines, [&](const RecordedCase* base) {
    return base->method_version == match.now->method_version;
  });
  const std::string change = redefinition(kMetrics[metric].name, match.now->item, facts);
  return same_method || change.empty() ? "" : "the definition differs: method 2 " + change;
}

void warn_of_other_repeats(const std::vector<Match>& matches, Comparison& comparison) {
  for (const Match& match : matches) {
    if (match.now == nullptr || match.now->status != Status::ok) continue;
    const auto other = std::ranges::find_if(match.baselines, [&](const RecordedCase* base) {
      return base->repeats != match.now->repeats;
    });
    if (other == match.baselines.end()) continue;
    comparison.warnings.push_back(
        fmt::format("{} sent its total {} times in a baseline and {} now, so those two are "
                    "compared by their slowdowns and compute_us alone",
                    case_name(match.now->item), (*other)->repeats, match.now->repeats));
  }
}

void warn_of_caveats(Comparison& comparison) {
  std::set<std::string> metrics;
  for (const CaseChange& each : comparison.cases) {
    for (const MetricChange& change : each.metrics) {
      if (!change.caveat.empty()) metrics.emplace(kMetrics[change.metric].name);
    }
  }
  if (metrics.empty()) return;
  comparison.warnings.push_back(fmt::format(
      "The definition of {} differs between the two sides (see method_version in summary.csv), so "
      "a change may be the method's and not the machine's. Measure the older side again",
      join({metrics.begin(), metrics.end()}, ", ")));
}

CaseChange compare_case(const Match& match, const RunFacts& facts, const Gate& gate,
                        double stretch) {
  const RecordedCase* const now = match.now;
  if (now == nullptr)
    return {case_name(match.baselines.front()->item), Outcome::missing, "it was not run"};
  CaseChange change{case_name(now->item), Outcome::skipped, now->reason};
  if (now->status == Status::failed) {
    change.outcome = Outcome::failed;
  } else if (now->status == Status::skipped) {
    change.outcome = match.baselines.empty() ? Outcome::skipped : Outcome::missing;
  } else if (now->stage != Stage::final) {
    change.reason = "it was not a finalist";
  } else if (match.baselines.empty()) {
    change.outcome = Outcome::added;
    change.reason = "no baseline measured it";
  } else {
    for (const std::size_t metric : gate.metrics) {
      const std::vector<Estimate> base = baseline_estimates(match, metric);
      if (base.empty()) continue;
      change.metrics.push_back(
          compare_metric(metric, base, now->metrics[metric], gate.threshold, stretch));
      change.metrics.back().caveat = caveat_on(metric, match, facts);
      change.outcome = std::max(change.outcome, change.metrics.back().outcome);
    }
    if (change.metrics.empty())
      change.reason = now->item.replays()
                          ? "it was no finalist in a baseline, or has none of the metrics"
                          : "none of the metrics applies to it";
  }
  return change;
}

/// A best size has moved only if the new run shows the old one to be slower.
std::vector<Difference> moved_best_sizes(const std::vector<Match>& matches) {
  constexpr std::size_t kOverlapTime = 0;
  static_assert(kMetrics[kOverlapTime].name == "overlap_us");
  std::map<std::string, std::vector<const Match*>> series;
  for (const Match& match : matches) {
    if (!match.baselines.empty() && match.now != nullptr && match.now->status == Status::ok &&
        match.now->item.has_collective() && !match.now->item.replays()) {
      series[series_name(match.now->item)].push_back(&match);
    }
  }
  std::vector<Difference> moved;
  for (const auto& [name, sizes] : series) {
    const auto now = [](const Match* match) { return match->now->metrics[kOverlapTime]; };
    const Match* const was = std::ranges::min(sizes, {}, [](const Match* match) {
      std::vector<double> times;
      for (const RecordedCase* each : match->baselines)
        times.push_back(each->metrics[kOverlapTime].median);
      return median(times);
    });
    const Match* const best =
        std::ranges::min(sizes, {}, [&](const Match* match) { return now(match).median; });
    if (compare_metric(kOverlapTime, {now(best)}, now(was), 0.02, 1).outcome == Outcome::slower) {
      moved.push_back(
          {name, format_bytes(was->now->item.size), format_bytes(best->now->item.size)});
    }
  }
  return moved;
}

std::vector<Difference> changed_environment(const std::vector<RecordedRun>& baselines,
                                            const RecordedRun& now) {
  const auto value_in = [](const RecordedRun& run, const std::string& key) {
    const auto found = run.environment.find(key);
    return found == run.environment.end() ? "(unset)" : found->second;
  };
  std::map<std::string, std::string> keys = now.environment;
  for (const RecordedRun& run : baselines)
    keys.insert(run.environment.begin(), run.environment.end());
  std::vector<Difference> differences;
  for (const auto& [key, unused] : keys) {
    std::set<std::string> before;
    for (const RecordedRun& run : baselines) before.insert(value_in(run, key));
    if (before != std::set{value_in(now, key)}) {
      differences.push_back(
          {key, join({before.begin(), before.end()}, " or "), value_in(now, key)});
    }
  }
  return differences;
}

}  // namespace

bool fails(Outcome outcome, const Gate& gate) {
  return outcome >= (gate.fail_inconclusive ? Outcome::inconclusive : Outcome::slower);
}

Comparison compare_runs(const std::vector<RecordedRun>& baselines, const RecordedRun& now,
                        const Gate& gate) {
  for (const RecordedRun& base : baselines) require_comparable(base, now);
  const std::vector<Match> matches = match_cases(baselines, now);
  const auto shared =
      static_cast<std::size_t>(std::ranges::count_if(matches, [](const Match& match) {
        return !match.baselines.empty() && match.now != nullptr;
      }));
  if (shared == 0 && (!now.cases.empty() || matches.empty())) {
    throw InputError(fmt::format(
        "cannot compare different work: {} has no case that a baseline measured", now.name));
  }

  Comparison comparison{
      .environment = changed_environment(baselines, now),
      .best_sizes = now.facts.ranks > 1 ? moved_best_sizes(matches) : std::vector<Difference>{}};
  const double stretch = widening(shared * gate.metrics.size());
  for (const Match& match : matches)
    comparison.cases.push_back(compare_case(match, now.facts, gate, stretch));
  warn_of_caveats(comparison);
  warn_of_other_repeats(matches, comparison);
  if (std::ranges::all_of(comparison.cases,
                          [](const CaseChange& each) { return each.outcome <= Outcome::added; })) {
    throw InputError("--metric: none of these applies to any case, so the gate could never fail");
  }
  if (baselines.size() == 1 && std::ranges::any_of(gate.metrics, [](std::size_t metric) {
        return kMetrics[metric].is_time;
      })) {
    comparison.warnings.emplace_back(
        "Absolute times drift between runs by more than one run's interval shows. Give several "
        "baselines, or gate on ratios: --metric compute_slowdown,speedup");
  }
  return comparison;
}

}  // namespace overlap
