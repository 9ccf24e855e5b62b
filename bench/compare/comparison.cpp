#include "bench/compare/comparison.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <set>

#include "bench/compare/across.hpp"
#include "bench/compare/compare_case.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

using Warnings = std::vector<std::string>;

void warn_of_caveats(const std::vector<CaseChange>& cases, Warnings& warnings) {
  std::set<std::string> metrics;
  for (const CaseChange& each : cases) {
    for (const MetricChange& change : each.metrics) {
      if (!change.caveat.empty()) metrics.emplace(row_of(change.metric).name);
    }
  }
  if (metrics.empty()) return;
  warnings.push_back(fmt::format(
      "The definition of {} differs between the two sides (see method_version in summary.csv), so "
      "a change may be the method's and not the machine's. Measure the older side again",
      join({metrics.begin(), metrics.end()}, ", ")));
}

void warn_of_odd_baseline(std::size_t position, const std::string& name,
                          const std::vector<CaseChange>& cases, Warnings& warnings) {
  std::set<std::string> metrics;
  std::set<const CaseChange*> apart;
  for (const CaseChange& each : cases) {
    for (const MetricChange& change : each.metrics) {
      if (std::ranges::count(change.left_out, position) == 0) continue;
      metrics.emplace(row_of(change.metric).name);
      apart.insert(&each);
    }
  }
  if (apart.empty()) return;
  warnings.push_back(fmt::format(
      "{} stands apart from the other baselines in {} of {} ({}), and is left out there", name,
      apart.size(), counted(cases.size(), "case"), join({metrics.begin(), metrics.end()}, ", ")));
}

void warn_of_short_run(const RecordedRun& run, Warnings& warnings) {
  if (!run.unreached.empty()) {
    warnings.push_back(fmt::format("{} is unfinished: it lacks {}. Finish it with --resume",
                                   run.name, counted(run.unreached.size(), "case")));
  }
  int rounds = kLeastRounds;
  for (const RecordedCase& each : run.cases) {
    if (each.status == Status::ok && each.stage == Stage::final)
      rounds = std::min(rounds, each.metrics[kOverlapTime].count);
  }
  if (rounds == kLeastRounds) return;
  warnings.push_back(fmt::format(
      "{} has a case of only {}, which can show a large change at best. Measure {} or more",
      run.name, counted(static_cast<std::size_t>(rounds), "round"), kLeastRounds));
}

/// What limits a comparison as a whole. A metric's `left_out` are positions in `baselines`.
Warnings comparison_warnings(const std::vector<RecordedRun>& baselines, const RecordedRun& now,
                             const std::vector<CaseChange>& cases, const Criteria& criteria) {
  Warnings warnings;
  warn_of_caveats(cases, warnings);
  for (std::size_t i = 0; i < baselines.size(); ++i) {
    warn_of_odd_baseline(i, baselines[i].name, cases, warnings);
    warn_of_short_run(baselines[i], warnings);
  }
  warn_of_short_run(now, warnings);
  if (baselines.size() == 1 && criteria.gates && !baselines.front().has_starts()) {
    warnings.push_back(fmt::format(
        "Absolute times drift between starts of the ranks, and {} has too few to show how far. {} "
        "three or more baselines",
        baselines.front().name,
        now.kind == ResultKind::sweep ? "Record it with --launches auto, or give" : "Give"));
  }
  return warnings;
}

void require_comparable(const RecordedRun& base, const RecordedRun& now, const Criteria& criteria) {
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
  if ((base.kind == ResultKind::tuning) != (now.kind == ResultKind::tuning))
    throw refuse("different commands", name_of(base.kind), name_of(now.kind));
  if (!is_same_work(base.model, now.model))
    throw InputError(
        fmt::format("cannot compare different work: {} and {} replayed different models, or other "
                    "shapes or splits of one",
                    base.name, now.name));
  if (base.facts.ranks != now.facts.ranks && !criteria.is_across("ranks")) {
    throw InputError(
        refuse("different numbers of ranks", base.facts.ranks, now.facts.ranks).what() +
        std::string(". To set them side by side, give --across ranks"));
  }
  if (base.facts.shared_gpu || now.facts.shared_gpu) {
    throw InputError(
        "cannot compare a run whose ranks took turns on one GPU: its times mean nothing");
  }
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

/// The cases that the new run was asked for and that neither side measured.
std::vector<CaseChange> never_measured(const std::vector<Match>& matches, const RecordedRun& now) {
  std::set<std::string> reported;
  for (const Match& match : matches) {
    if (match.now == nullptr) reported.insert(name_without_calls(match.baselines.front()->item));
  }
  std::vector<CaseChange> cases;
  for (const Case& item : now.unreached) {
    if (!reported.contains(name_without_calls(item)))
      cases.push_back({case_name(item), ChangeVerdict::unjudged, now.why_unreached()});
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
  warnings.push_back(
      fmt::format("'{}' has exactly the figures of '{}', as a copy of that folder would{}",
                  join(copies, ", "), now.name,
                  has_others ? ", and is left out of the baselines"
                             : ". If it is one, the comparison proves nothing"));
}

/// A best size has moved only if the new run shows the old one to be slower.
std::vector<Difference> moved_best_sizes(const std::vector<Match>& matches) {
  std::map<std::string, std::vector<const Match*>> series;
  for (const Match& match : matches) {
    if (!match.baselines.empty() && match.now != nullptr && match.now->status == Status::ok &&
        match.now->item.has_collective() && match.now->item.size > 0) {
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
    if (compare_metric(kOverlapTime, {now(best)}, now(was), {kLeastChange}).verdict ==
        ChangeVerdict::slower) {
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

bool fails(ChangeVerdict verdict, const Criteria& criteria) {
  if (!criteria.gates && (verdict == ChangeVerdict::slower || verdict == ChangeVerdict::missing))
    return false;
  return verdict >=
         (criteria.fail_inconclusive ? ChangeVerdict::inconclusive : ChangeVerdict::unjudged);
}

int exit_code_of(const Comparison& comparison, const Criteria& criteria) {
  const ChangeVerdict worst = std::ranges::max(comparison.cases, {}, &CaseChange::verdict).verdict;
  if (worst == ChangeVerdict::unjudged) return kExitBadInput;
  return fails(worst, criteria) ? kExitRegression : kExitDone;
}

Comparison compare_runs(std::vector<RecordedRun> baselines, const RecordedRun& now,
                        const Criteria& criteria) {
  for (const RecordedRun& base : baselines) require_comparable(base, now, criteria);
  Comparison comparison{.across = line_up(baselines, now, criteria)};
  if (comparison.across.empty()) leave_out_copies(baselines, now, comparison.warnings);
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
        unfinished == baselines.end() ? across_hint(baselines.front(), now, criteria)
                                      : "; " + unfinished->name + " is unfinished"));
  }

  comparison.environment = changed_environment(baselines, now);
  if (now.facts.ranks > 1) comparison.best_sizes = moved_best_sizes(matches);
  const double stretch = widening(shared * criteria.metrics.size());
  const Gaps gaps = gaps_in(baselines);
  for (const Match& match : matches)
    comparison.cases.push_back(compare_case(match, gaps, now.facts, criteria, stretch));
  std::ranges::move(never_measured(matches, now), std::back_inserter(comparison.cases));
  if (std::ranges::all_of(comparison.cases, [](const CaseChange& each) {
        return each.verdict <= ChangeVerdict::added;
      })) {
    throw InputError("--metric: none of these applies to any case, so the gate could never fail");
  }
  warn_of_other_repeats(matches, comparison);
  std::ranges::move(comparison_warnings(baselines, now, comparison.cases, criteria),
                    std::back_inserter(comparison.warnings));
  return comparison;
}

}  // namespace overlap
