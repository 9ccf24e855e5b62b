#include "bench/compare/comparison_warnings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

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

}  // namespace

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

}  // namespace overlap
