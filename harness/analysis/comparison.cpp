#include "harness/analysis/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/analysis/comparison_warnings.hpp"
#include "harness/core/axes.hpp"

namespace overlap {
namespace {

using Cases = std::vector<const RecordedCase*>;

/// One case, as each run has it.
struct Match {
  Cases baselines;                // those that measured it
  std::vector<std::size_t> runs;  // the position of each one's run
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
  for (std::size_t run = 0; run < baselines.size(); ++run) {
    for (const RecordedCase& each : baselines[run].cases) {
      if (each.status != Status::ok) continue;
      const auto [at, is_new] =
          positions[name_without_calls(each.item)].emplace(each.item.calls, matches.size());
      if (is_new) matches.emplace_back();
      matches[at->second].baselines.push_back(&each);
      matches[at->second].runs.push_back(run);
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
/// Empty where the baseline's figure cannot be set against the new one.
Estimate as_comparable(std::size_t metric, const RecordedCase& base, const RecordedCase& now) {
  if (base.stage != Stage::final) return {};
  const Estimate& figure = base.metrics[metric];
  if (base.repeats == now.repeats || metric == kComputeTime ||
      kMetrics[metric].name.ends_with("_slowdown")) {
    return figure;
  }
  if (metric != kCommTime) return {};
  const double scale = static_cast<double>(now.repeats) / base.repeats;
  return {figure.median * scale, figure.lo * scale, figure.hi * scale, figure.count};
}

std::vector<Estimate> baseline_estimates(const Match& match, std::size_t metric) {
  std::vector<Estimate> estimates;
  for (const RecordedCase* each : match.baselines)
    estimates.push_back(as_comparable(metric, *each, *match.now));
  return estimates;
}

/// Where no baseline sent as much, compute's time takes the place of the times that hold both.
std::vector<std::size_t> metrics_for(const Match& match, const Gate& gate) {
  if (std::ranges::count(match.baselines, match.now->repeats, &RecordedCase::repeats) > 0)
    return gate.metrics;
  std::vector<std::size_t> metrics;
  for (std::size_t metric : gate.metrics) {
    if (kMetrics[metric].name == "speedup") continue;
    if (kMetrics[metric].is_time && metric != kCommTime) metric = kComputeTime;
    if (std::ranges::count(metrics, metric) == 0) metrics.push_back(metric);
  }
  return metrics;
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
                    "compared by their slowdowns, compute_us and the time to send it once",
                    case_name(match.now->item), (*other)->repeats, match.now->repeats));
  }
}

CaseChange compare_figures(const Match& match, const RunFacts& facts, const Gate& gate,
                           double stretch) {
  const RecordedCase& now = *match.now;
  CaseChange change{case_name(now.item), Outcome::skipped};
  for (const std::size_t metric : metrics_for(match, gate)) {
    MetricChange found = compare_metric(metric, baseline_estimates(match, metric),
                                        now.metrics[metric], gate.threshold, stretch);
    // Every measured case has an overlapped time. Of other figures it may have none.
    if (metric != kOverlapTime && !applies(found.base) && !applies(found.now)) continue;
    found.caveat = caveat_on(metric, match, facts);
    for (std::size_t& position : found.left_out) position = match.runs[position];
    change.metrics.push_back(std::move(found));
  }
  const bool has_verdict = std::ranges::any_of(
      change.metrics, [](const MetricChange& each) { return each.outcome != Outcome::unjudged; });
  for (MetricChange& each : change.metrics) {
    // A slowdown exists only in the rounds where the two met, which may be few or none.
    if (has_verdict && each.lacks_figures && kMetrics[each.metric].name.ends_with("_slowdown"))
      each.outcome = Outcome::inconclusive;
    if (each.outcome <= change.outcome) continue;
    change.outcome = each.outcome;
    change.reason = each.reason;
  }
  if (!change.metrics.empty()) return change;
  if (is_figure(now.metrics[kOverlapTime].median))
    return {change.name, Outcome::skipped, "none of the metrics applies to it"};
  return {change.name, Outcome::unjudged, "the new run has no figure"};
}

/// A candidate that left the race has a few rounds and no interval, and may have left because a
/// rival improved. So its own step must be beyond the baselines' interval, by the threshold.
CaseChange compare_racer(const Match& match, const Gate& gate, double stretch) {
  const RecordedCase& now = *match.now;
  const std::string name = case_name(now.item);
  const auto finals = static_cast<std::size_t>(
      std::ranges::count(match.baselines, Stage::final, &RecordedCase::stage));
  if (2 * finals <= match.baselines.size())
    return {name, Outcome::skipped, "it was not a finalist"};
  const double time = now.metrics[kOverlapTime].median;
  MetricChange step = compare_metric(
      kOverlapTime, baseline_estimates(match, kOverlapTime),
      {time, time / (1 + gate.threshold), time * (1 + gate.threshold)}, gate.threshold, stretch);
  const bool dropped = now.stage == Stage::dropped;
  if (step.outcome <= Outcome::inconclusive) {
    if (!dropped)
      return {name, Outcome::skipped, "it is no longer a finalist, but not shown slower"};
    step.outcome = Outcome::inconclusive;
    step.reason = "it is now dropped as slower than others, but its own step is within the noise";
  } else if (step.outcome == Outcome::slower) {
    step.reason = fmt::format("it was a finalist, and is now {}",
                              dropped ? "dropped as slower" : "out of the race");
  }
  step.left_out.clear();  // the finalists name such a baseline
  return {name, step.outcome, step.reason, {step}};
}

/// For each case that a baseline should have measured and did not, what follows and why.
using Gaps = std::map<std::string, std::pair<Outcome, std::string>>;

Gaps gaps_in(const std::vector<RecordedRun>& baselines) {
  Gaps gaps;
  for (const RecordedRun& run : baselines) {
    for (const Case& item : run.unreached)
      gaps[name_without_calls(item)] = {Outcome::unjudged,
                                        run.name + " is unfinished, and lacks it"};
    for (const RecordedCase& each : run.cases) {
      if (each.status == Status::failed)
        gaps[name_without_calls(each.item)] = {Outcome::unjudged, "it failed in " + run.name};
      if (each.status == Status::skipped) {
        gaps.try_emplace(name_without_calls(each.item), Outcome::inconclusive,
                         run.name + " skipped it");
      }
    }
  }
  return gaps;
}

CaseChange compare_case(const Match& match, const Gaps& gaps, const RunFacts& facts,
                        const Gate& gate, double stretch) {
  const RecordedCase* const now = match.now;
  if (now == nullptr)
    return {case_name(match.baselines.front()->item), Outcome::missing, "it was not run"};
  const std::string name = case_name(now->item);
  if (now->status == Status::failed) return {name, Outcome::failed, now->reason};
  if (now->status == Status::skipped)
    return {name, match.baselines.empty() ? Outcome::skipped : Outcome::missing, now->reason};
  if (now->stage != Stage::final) return compare_racer(match, gate, stretch);
  if (match.baselines.empty()) {
    const auto gap = gaps.find(name_without_calls(now->item));
    if (gap != gaps.end()) return {name, gap->second.first, gap->second.second};
    return {name, Outcome::added, "no baseline measured it"};
  }
  if (std::ranges::count(match.baselines, Stage::final, &RecordedCase::stage) == 0)
    return {name, Outcome::skipped, "it was no finalist in a baseline"};
  return compare_figures(match, facts, gate, stretch);
}

/// The cases that the new run was asked for and that neither side measured.
std::vector<CaseChange> never_measured(const std::vector<Match>& matches, const RecordedRun& now) {
  std::set<std::string> reported;
  for (const Match& match : matches) {
    if (match.now == nullptr) reported.insert(name_without_calls(match.baselines.front()->item));
  }
  std::vector<CaseChange> cases;
  for (const Case& item : now.unreached) {
    if (!reported.contains(name_without_calls(item)))
      cases.push_back(
          {case_name(item), Outcome::unjudged, now.name + " is unfinished, and lacks it"});
  }
  return cases;
}

bool has_same_figures(const RecordedRun& one, const RecordedRun& other) {
  const auto same = [](const RecordedCase& a, const RecordedCase& b) {
    return a.item == b.item &&
           std::ranges::equal(a.metrics, b.metrics, [](const Estimate& x, const Estimate& y) {
             return x.median == y.median || (!applies(x.median) && !applies(y.median));
           });
  };
  return one.environment == other.environment && std::ranges::equal(one.cases, other.cases, same);
}

/// Where no other baseline is given, they stay: simulated runs do repeat exactly.
void leave_out_copies(std::vector<RecordedRun>& baselines, const RecordedRun& now,
                      std::vector<std::string>& warnings) {
  const auto is_copy = [&](const RecordedRun& base) { return has_same_figures(base, now); };
  std::vector<std::string> copies;
  for (const RecordedRun& base : baselines) {
    if (is_copy(base)) copies.push_back(base.name);
  }
  if (copies.empty()) return;
  const bool has_others = copies.size() < baselines.size();
  if (has_others) std::erase_if(baselines, is_copy);
  warnings.push_back(fmt::format("The figures of {} are exactly those of {}, as in a copy{}",
                                 join(copies, ", "), now.name,
                                 has_others ? ", and are left out of the baselines" : ""));
}

/// A best size has moved only if the new run shows the old one to be slower.
std::vector<Difference> moved_best_sizes(const std::vector<Match>& matches) {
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
  return outcome >= (gate.fail_inconclusive ? Outcome::inconclusive : Outcome::unjudged);
}

int exit_code_of(const Comparison& comparison, const Gate& gate) {
  const Outcome worst = std::ranges::max(comparison.cases, {}, &CaseChange::outcome).outcome;
  if (worst == Outcome::unjudged) return kExitBadInput;
  return fails(worst, gate) ? kExitRegression : kExitDone;
}

Comparison compare_runs(std::vector<RecordedRun> baselines, const RecordedRun& now,
                        const Gate& gate) {
  for (const RecordedRun& base : baselines) require_comparable(base, now);
  Comparison comparison;
  leave_out_copies(baselines, now, comparison.warnings);
  const std::vector<Match> matches = match_cases(baselines, now);
  const auto shared =
      static_cast<std::size_t>(std::ranges::count_if(matches, [](const Match& match) {
        return !match.baselines.empty() && match.now != nullptr;
      }));
  if (shared == 0 && (!now.cases.empty() || matches.empty())) {
    const auto unfinished = std::ranges::find_if(
        baselines, [](const RecordedRun& run) { return !run.unreached.empty(); });
    throw InputError(fmt::format(
        "cannot compare different work: {} has no case that a baseline measured{}", now.name,
        unfinished == baselines.end() ? "" : "; " + unfinished->name + " is unfinished"));
  }

  comparison.environment = changed_environment(baselines, now);
  if (now.facts.ranks > 1) comparison.best_sizes = moved_best_sizes(matches);
  const double stretch = widening(shared * gate.metrics.size());
  const Gaps gaps = gaps_in(baselines);
  for (const Match& match : matches)
    comparison.cases.push_back(compare_case(match, gaps, now.facts, gate, stretch));
  std::ranges::move(never_measured(matches, now), std::back_inserter(comparison.cases));
  if (std::ranges::all_of(comparison.cases,
                          [](const CaseChange& each) { return each.outcome <= Outcome::added; })) {
    throw InputError("--metric: none of these applies to any case, so the gate could never fail");
  }
  warn_of_other_repeats(matches, comparison);
  std::ranges::move(comparison_warnings(baselines, now, comparison.cases, gate),
                    std::back_inserter(comparison.warnings));
  return comparison;
}

}  // namespace overlap
