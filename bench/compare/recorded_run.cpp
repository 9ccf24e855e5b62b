#include "bench/compare/recorded_run.hpp"

#include <algorithm>
#include <set>

#include "bench/results/saved_run.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

/// Without the starts in which other processes had a part of a rank's cores.
std::vector<Figures> quiet_rounds(std::vector<Figures> rounds) {
  constexpr double kMostOtherCores = 0.2;  // an idle machine's own daemons take less
  std::map<double, double> load_by_start;  // the last round's figure covers its whole start
  for (const Figures& round : rounds) load_by_start[round.launch_number] = round.other_cores;
  std::erase_if(rounds, [&](const Figures& round) {
    return load_by_start.at(round.launch_number) > kMostOtherCores;
  });
  return rounds;
}

void add_rounds(const std::filesystem::path& folder, RecordedRun& run) {
  std::map<std::string, std::vector<Figures>> saved;
  for (const Measurement& each : read_saved_run(folder).finished)
    saved[case_name(each.item)] = figures_of(each.rounds);
  for (RecordedCase& each : run.cases) {
    std::vector<Figures>& all = saved.at(each.saved_name);
    for (Figures& round : all) {
      if (run.facts.shared_cores) round.other_cores = kNone;  // those are the other ranks
    }
    if (each.status == Status::ok) each.take_rounds(all);
  }
}

}  // namespace

void RecordedCase::take_rounds(const std::vector<Figures>& all) {
  starts = static_cast<int>(starts_of(all, kOverlapTime).size());
  if (starts == 0) return;
  rounds = quiet_rounds(all);
  was_disturbed = starts_of(rounds, kOverlapTime).empty();
  if (was_disturbed) rounds = all;
}

RecordedRun read_recorded_run(const std::filesystem::path& folder) {
  const Manifest manifest = read_manifest(folder);
  RecordedRun run{folder, facts_of(manifest), describe_environment(manifest),
                  {},     manifest.kind,      manifest.model};
  run.pilot_calls = manifest.pilot_calls;
  std::set<std::string> reached;
  bool has_starts = false;
  const auto add = [&](const Measurement& row, int rounds, const NumberIn& number) {
    // explain's loads are fitted to each run, so no other has the same.
    if (std::ranges::count(manifest.added_cases, row.item) > 0) return;
    if (row.stage == Stage::partial) return;
    // A case that left a contest of `run` has all its figures.
    const Stage stage = run.facts.depth == Depth::totals ? row.stage : Stage::final;
    RecordedCase& recorded = run.cases.emplace_back(RecordedCase{row.item,
                                                                 row.status,
                                                                 row.reason,
                                                                 {},
                                                                 stage,
                                                                 row.method_version,
                                                                 row.repeats,
                                                                 case_name(row.item)});
    has_starts =
        has_starts || (manifest.kind == ResultKind::sweep && manifest.method.launches != 0 &&
                       number("launches") >= kLeastLaunches);
    recorded.item.calls = row.calls;
    reached.insert(case_name(row.item));
    for (const Figure metric : kMetrics) {
      const std::string name(row_of(metric).name);
      const Estimate found{number(name), number(name + "_lo"), number(name + "_hi"), rounds};
      // `tune` times the collectives alone in too few rounds for a verdict.
      const bool of_collectives = metric == kCommTime || metric == &Figures::comm_slowdown;
      if (run.facts.depth != Depth::totals || !of_collectives) recorded.metrics[metric] = found;
    }
  };
  for_each_saved_case(folder, manifest, add);
  if (has_starts) add_rounds(folder, run);
  if (manifest.kind == ResultKind::explanation && !reached.empty())
    return run;  // it measures one case
  for (const Case& item : manifest.cases) {
    if (!reached.contains(case_name(item))) run.unreached.push_back(item);
  }
  return run;
}

}  // namespace overlap
