#include "bench/compare/each_count.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "bench/report/kinds.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

std::string with_ranks(const std::string& name, int ranks) {
  return fmt::format("{}/ranks:{}", name, ranks);
}

void merge(Comparison part, int ranks, Comparison& all) {
  for (CaseChange& each : part.cases) each.name = with_ranks(each.name, ranks);
  for (Difference& each : part.best_sizes) each.what = with_ranks(each.what, ranks);
  std::ranges::move(part.cases, std::back_inserter(all.cases));
  std::ranges::move(part.best_sizes, std::back_inserter(all.best_sizes));
  for (const std::string& warning : part.warnings) {
    if (std::ranges::count(all.warnings, warning) == 0) all.warnings.push_back(warning);
  }
  for (const Difference& each : part.environment) {
    if (std::ranges::count(all.environment, each.what, &Difference::what) == 0)
      all.environment.push_back(each);
  }
  all.across = part.across;
}

void add_unmatched(const RecordedRun& run, ChangeVerdict verdict, const std::string& reason,
                   Comparison& all) {
  for (const RecordedCase& each : run.cases) {
    const std::string name = with_ranks(case_name(each.item), run.facts.ranks);
    if (each.status == Status::ok) all.cases.push_back({name, verdict, reason});
    if (each.status == Status::failed && verdict != ChangeVerdict::missing)
      all.cases.push_back({name, ChangeVerdict::failed, each.reason});
  }
  if (verdict == ChangeVerdict::missing) return;
  for (const Case& item : run.unreached) {
    all.cases.push_back({with_ranks(case_name(item), run.facts.ranks), ChangeVerdict::unjudged,
                         run.why_unreached()});
  }
}

std::string why_unreached(const RecordedFolder& folder) {
  return folder.name + " is unfinished, and lacks this many ranks";
}

}  // namespace

RecordedFolder read_recorded_folder(const std::string& name) {
  RecordedFolder folder{name, {}, rank_counts_in(name)};
  for (const std::string& path : runs_in(name)) {
    RecordedRun& run = folder.runs.emplace_back(read_recorded_run(path));
    std::erase(folder.unreached_counts, run.facts.ranks);
    if (run.kind != ResultKind::sweep)
      run.environment["answer of " + name_of(run.kind)] = short_answer(read_run(path));
  }
  return folder;
}

Comparison compare_each_count(const std::vector<RecordedFolder>& baselines,
                              const RecordedFolder& now, const Criteria& criteria) {
  std::vector<RecordedRun> flat;
  std::map<int, std::vector<RecordedRun>> by_ranks;
  std::map<int, std::string> gaps;
  for (const RecordedFolder& folder : baselines) {
    std::ranges::copy(folder.runs, std::back_inserter(flat));
    for (const int ranks : folder.unreached_counts) gaps[ranks] = why_unreached(folder);
  }
  if (now.runs.size() == 1 && now.unreached_counts.empty() && flat.size() == baselines.size())
    return compare_runs(std::move(flat), now.runs.front(), criteria);
  if (criteria.is_across("ranks"))
    throw InputError(
        "--across ranks takes one number of ranks on each side: name the ranks-N folders");
  for (const RecordedRun& run : flat) by_ranks[run.facts.ranks].push_back(run);
  if (std::ranges::none_of(
          now.runs, [&](const RecordedRun& run) { return by_ranks.contains(run.facts.ranks); }))
    throw InputError(
        "cannot compare different numbers of ranks: the new run has none that a baseline has");

  Comparison all;
  for (const RecordedRun& run : now.runs) {
    const int ranks = run.facts.ranks;
    if (auto same = by_ranks.extract(ranks))
      merge(compare_runs(std::move(same.mapped()), run, criteria), ranks, all);
    else if (gaps.contains(ranks))
      add_unmatched(run, ChangeVerdict::unjudged, gaps.at(ranks), all);
    else
      add_unmatched(run, ChangeVerdict::added, "no baseline has this many ranks", all);
  }
  for (const auto& [ranks, runs] : by_ranks)
    add_unmatched(runs.front(), ChangeVerdict::missing, "it was not run", all);
  for (const int ranks : now.unreached_counts) {
    if (!by_ranks.contains(ranks))
      all.cases.push_back(
          {fmt::format("ranks:{}", ranks), ChangeVerdict::unjudged, why_unreached(now)});
  }
  return all;
}

}  // namespace overlap
