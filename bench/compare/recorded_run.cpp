#include "bench/compare/recorded_run.hpp"

#include <algorithm>
#include <set>

#include "harness/model/axes.hpp"
#include "harness/results/saved_run.hpp"

namespace overlap::inline compare {

RecordedRun read_recorded_run(const std::filesystem::path& folder) {
  const Manifest manifest = read_manifest(folder);
  RecordedRun run{folder, facts_of(manifest), describe_environment(manifest),
                  {},     manifest.kind,      manifest.model};
  std::set<std::string> reached;
  const auto add = [&](const Measurement& row, int rounds, const NumberIn& number) {
    // Stand-ins are fitted to each run, so no other has the same.
    if (std::ranges::count(manifest.stand_ins, row.item) > 0) return;
    if (row.stage == Stage::partial) return;
    // A case that left a contest of `run` has all its figures.
    const Stage stage = row.item.replays() ? row.stage : Stage::final;
    RecordedCase& recorded = run.cases.emplace_back(
        RecordedCase{row.item, row.status, row.reason, {}, stage, row.method_version, row.repeats});
    recorded.item.calls = row.calls;
    reached.insert(case_name(row.item));
    for (const Figure metric : kMetrics) {
      const std::string name(row_of(metric).name);
      const Estimate found{number(name), number(name + "_lo"), number(name + "_hi"), rounds};
      // `tune` times the collectives alone in too few rounds for a verdict.
      const bool of_collectives = metric == kCommTime || metric == &Figures::comm_slowdown;
      if (!row.item.replays() || !of_collectives) recorded.metrics[metric] = found;
    }
  };
  for_each_saved_case(folder, manifest, add);
  if (manifest.kind == ResultKind::explanation && !reached.empty())
    return run;  // it measures one case
  for (const Case& item : manifest.cases) {
    if (!reached.contains(case_name(item))) run.unreached.push_back(item);
  }
  return run;
}

}  // namespace overlap::inline compare
