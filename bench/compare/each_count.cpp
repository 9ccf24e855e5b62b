#include "bench/compare/each_count.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "harness/model/axes.hpp"

namespace overlap::inline compare {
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

void add_unmatched(const RecordedRun& run, ChangeVerdict verdict, const char* reason,
                   Comparison& all) {
  for (const RecordedCase& each : run.cases) {
    const std::string name = with_ranks(case_name(each.item), run.facts.ranks);
    if (each.status == Status::ok) all.cases.push_back({name, verdict, reason});
    if (each.status == Status::failed && verdict == ChangeVerdict::added)
      all.cases.push_back({name, ChangeVerdict::failed, each.reason});
  }
}

}  // namespace

Comparison compare_each_count(const std::vector<RecordedFolder>& baselines,
                              const RecordedFolder& now, const Criteria& criteria) {
  std::vector<RecordedRun> flat;
  std::map<int, std::vector<RecordedRun>> by_ranks;
  for (const RecordedFolder& folder : baselines)
    std::ranges::copy(folder, std::back_inserter(flat));
  if (now.size() == 1 && flat.size() == baselines.size())
    return compare_runs(std::move(flat), now.front(), criteria);
  if (criteria.is_across("ranks"))
    throw InputError(
        "--across ranks takes one number of ranks on each side: name the ranks-N folders");
  for (const RecordedRun& run : flat) by_ranks[run.facts.ranks].push_back(run);
  if (std::ranges::none_of(
          now, [&](const RecordedRun& run) { return by_ranks.contains(run.facts.ranks); }))
    throw InputError(
        "cannot compare different numbers of ranks: the new run has none that a baseline has");

  Comparison all;
  for (const RecordedRun& run : now) {
    if (auto same = by_ranks.extract(run.facts.ranks))
      merge(compare_runs(std::move(same.mapped()), run, criteria), run.facts.ranks, all);
    else
      add_unmatched(run, ChangeVerdict::added, "no baseline has this many ranks", all);
  }
  for (const auto& [ranks, runs] : by_ranks)
    add_unmatched(runs.front(), ChangeVerdict::missing, "it was not run", all);
  return all;
}

}  // namespace overlap::inline compare
