#include "bench/compare/compare_case.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "bench/compare/compare_metric.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

/// With `--release throughout`, a pilot chooses how much is sent, and the runs' times follow it.
/// Empty where the baseline's figure cannot be set against the new one.
Estimate as_comparable(Figure metric, const RecordedCase& base, const RecordedCase& now) {
  if (base.stage != Stage::final) return {};
  const Estimate& figure = base.metrics[metric];
  if (base.repeats == now.repeats || metric == kComputeTime || is_slowdown(metric)) {
    return figure;
  }
  if (metric != kCommTime) return {};
  return scaled(figure, static_cast<double>(now.repeats) / base.repeats);
}

std::vector<Estimate> baseline_estimates(const Match& match, Figure metric) {
  std::vector<Estimate> estimates;
  for (const RecordedCase* each : match.baselines)
    estimates.push_back(as_comparable(metric, *each, *match.now));
  return estimates;
}

/// Where no baseline sent as much, compute's time takes the place of the times that hold both.
std::vector<Figure> metrics_for(const Match& match, const Criteria& criteria) {
  if (std::ranges::count(match.baselines, match.now->repeats, &RecordedCase::repeats) > 0)
    return criteria.metrics;
  std::vector<Figure> metrics;
  for (Figure metric : criteria.metrics) {
    if (metric == &Figures::speedup) continue;
    if (is_time(metric) && metric != kCommTime) metric = kComputeTime;
    if (std::ranges::count(metrics, metric) == 0) metrics.push_back(metric);
  }
  return metrics;
}

std::string caveat_on(const Match& match) {
  for (const RecordedCase* base : match.baselines) {
    if (base->method_version == match.now->method_version) continue;
    return fmt::format("the definition may differ: the sides were measured by methods {} and {}",
                       base->method_version, match.now->method_version);
  }
  return "";
}

/// One start's interval says nothing of how the next start will differ, but the other side's may.
Estimate as_unsure_as(Estimate figure, const Estimate& other) {
  if (!applies(figure.lo)) return figure;
  figure.lo = std::fmin(figure.lo, figure.median * other.lo / other.median);
  figure.hi = std::fmax(figure.hi, figure.median * other.hi / other.median);
  return figure;
}

MetricChange compare_figure(Figure metric, const Match& match, const Bars& bars) {
  const RecordedCase& now = *match.now;
  std::vector<Estimate> estimates = baseline_estimates(match, metric);
  Estimate own = now.metrics[metric];
  if (!applies(bars.limit)) return compare_metric(metric, estimates, own, bars);

  const bool all_disturbed = std::ranges::all_of(match.baselines, &RecordedCase::was_disturbed);
  std::vector<Launches> starts(estimates.size());
  bool all_have_starts = true;
  for (std::size_t i = 0; i < estimates.size(); ++i) {
    const RecordedCase& base = *match.baselines[i];
    if (base.was_disturbed && !all_disturbed) {
      estimates[i] = {};
      continue;
    }
    if (base.repeats == now.repeats) starts[i] = starts_of(base.rounds, metric);
    all_have_starts = all_have_starts && !starts[i].empty();
    if (base.rounds.empty() && !now.rounds.empty()) estimates[i] = as_unsure_as(estimates[i], own);
    if (!base.rounds.empty() && now.rounds.empty()) own = as_unsure_as(own, estimates[i]);
  }
  const Launches own_starts = starts_of(now.rounds, metric);
  MetricChange change = all_have_starts && !own_starts.empty()
                            ? compare_starts(metric, starts, own_starts, bars)
                            : compare_metric(metric, estimates, own, bars);
  // Load makes a run look slower, so a disturbed run can still pass, but not against such a one.
  if (all_disturbed || (now.was_disturbed && change.verdict > ChangeVerdict::inconclusive)) {
    change.verdict = ChangeVerdict::unjudged;
    change.reason = fmt::format("other processes were using the cores in {}",
                                all_disturbed ? "the baseline" : "the new run");
    change.detectable = change.at_most = kNone;
  }
  return change;
}

/// A node that is slower throughout keeps its ratios. So a gate on ratios alone holds the times to
/// the limit, and shows those that it cannot pass.
void guard_times(const Match& match, const Criteria& criteria, Bars bars,
                 std::vector<MetricChange>& changes) {
  if (!applies(criteria.limit()) || std::ranges::any_of(criteria.metrics, is_time)) return;
  bars.threshold = bars.limit;
  for (const Figure time : {kOverlapTime, kCommTime, kComputeTime}) {
    MetricChange found = compare_figure(time, match, bars);
    if (found.lacks_figures || found.verdict <= ChangeVerdict::inconclusive) continue;
    found.left_out.clear();
    if (found.verdict == ChangeVerdict::slower)
      found.reason = "only ratios are gated, but this time is far worse";
    changes.push_back(std::move(found));
  }
}

CaseChange compare_figures(const Match& match, const RunFacts& facts, const Criteria& criteria,
                           double stretch) {
  const RecordedCase& now = *match.now;
  CaseChange change{case_name(now.item), ChangeVerdict::skipped};
  const Bars bars{
      criteria.threshold, stretch, criteria.limit(),
      criteria.allows_for_drift ? 0 : unseen_drift(facts.backend, match.baselines.size())};
  for (const Figure metric : metrics_for(match, criteria)) {
    MetricChange found = compare_figure(metric, match, bars);
    // Every measured case has an overlapped time. Of other figures it may have none.
    if (metric != kOverlapTime && !applies(found.base) && !applies(found.now)) continue;
    found.caveat = caveat_on(match);
    for (std::size_t& position : found.left_out) position = match.runs[position];
    change.metrics.push_back(std::move(found));
  }
  const bool has_verdict = std::ranges::any_of(change.metrics, [](const MetricChange& each) {
    return each.verdict != ChangeVerdict::unjudged;
  });
  guard_times(match, criteria, bars, change.metrics);
  for (MetricChange& each : change.metrics) {
    // A slowdown exists only in the rounds where the two met, which may be few or none.
    if (has_verdict && each.lacks_figures && is_slowdown(each.metric))
      each.verdict = ChangeVerdict::inconclusive;
    if (each.verdict <= change.verdict) continue;
    change.verdict = each.verdict;
    change.reason = each.reason;
  }
  if (!change.metrics.empty()) return change;
  if (is_figure(now.metrics[kOverlapTime].median))
    return {change.name, ChangeVerdict::skipped, "none of the metrics applies to it"};
  return {change.name, ChangeVerdict::unjudged, "the new run has no figure"};
}

/// A candidate that left the race has a few rounds and no interval, and may have left because a
/// rival improved. So its own step must be beyond the baselines' interval, by the threshold.
CaseChange compare_racer(const Match& match, const Criteria& criteria, double stretch) {
  const RecordedCase& now = *match.now;
  const std::string name = case_name(now.item);
  const auto finals = static_cast<std::size_t>(
      std::ranges::count(match.baselines, Stage::final, &RecordedCase::stage));
  if (2 * finals <= match.baselines.size())
    return {name, ChangeVerdict::skipped, "it was not a finalist"};
  const double time = now.metrics[kOverlapTime].median;
  MetricChange step =
      compare_metric(kOverlapTime, baseline_estimates(match, kOverlapTime),
                     {time, time / (1 + criteria.threshold), time * (1 + criteria.threshold)},
                     {criteria.threshold, stretch, criteria.limit()});
  const bool dropped = now.stage == Stage::dropped;
  if (step.verdict <= ChangeVerdict::inconclusive) {
    if (!dropped)
      return {name, ChangeVerdict::skipped, "it is no longer a finalist, but not shown slower"};
    step.verdict = ChangeVerdict::inconclusive;
    step.reason = "it is now dropped as slower than others, but its own step is within the noise";
  } else if (step.verdict == ChangeVerdict::slower) {
    step.reason = fmt::format("it was a finalist, and is now {}",
                              dropped ? "dropped as slower" : "out of the race");
  }
  step.left_out.clear();  // the finalists name such a baseline
  return {name, step.verdict, step.reason, {step}};
}

}  // namespace

std::string name_without_calls(Case item) {
  item.calls = kAutoCalls;
  return case_name(item);
}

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

Gaps gaps_in(const std::vector<RecordedRun>& baselines) {
  Gaps gaps;
  for (const RecordedRun& run : baselines) {
    for (const Case& item : run.unreached)
      gaps[name_without_calls(item)] = {ChangeVerdict::unjudged, run.why_unreached()};
    for (const RecordedCase& each : run.cases) {
      if (each.status == Status::failed)
        gaps[name_without_calls(each.item)] = {ChangeVerdict::unjudged, "it failed in " + run.name};
      if (each.status == Status::skipped) {
        gaps.try_emplace(name_without_calls(each.item), ChangeVerdict::inconclusive,
                         run.name + " skipped it");
      }
    }
  }
  return gaps;
}

CaseChange compare_case(const Match& match, const Gaps& gaps, const RunFacts& facts,
                        const Criteria& criteria, double stretch) {
  const RecordedCase* const now = match.now;
  if (now == nullptr)
    return {case_name(match.baselines.front()->item), ChangeVerdict::missing, "it was not run"};
  const std::string name = case_name(now->item);
  if (now->status == Status::failed) return {name, ChangeVerdict::failed, now->reason};
  if (now->status == Status::skipped)
    return {name, match.baselines.empty() ? ChangeVerdict::skipped : ChangeVerdict::missing,
            now->reason};
  if (now->stage != Stage::final) return compare_racer(match, criteria, stretch);
  if (match.baselines.empty()) {
    const auto gap = gaps.find(name_without_calls(now->item));
    if (gap != gaps.end()) return {name, gap->second.first, gap->second.second};
    return {name, ChangeVerdict::added, "no baseline measured it"};
  }
  if (std::ranges::count(match.baselines, Stage::final, &RecordedCase::stage) == 0)
    return {name, ChangeVerdict::skipped, "it was no finalist in a baseline"};
  return compare_figures(match, facts, criteria, stretch);
}

}  // namespace overlap
