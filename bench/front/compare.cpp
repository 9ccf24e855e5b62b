#include "bench/front/commands.hpp"
#include "harness/report/comparison_report.hpp"
#include "harness/report/console.hpp"
#include "harness/report/reported_run.hpp"

namespace overlap {

int compare_command(const Invocation& invocation) {
  std::vector<RecordedRun> baselines;
  for (const std::string& folder : invocation.paths) {
    RecordedRun& run = baselines.emplace_back(read_recorded_run(folder));
    if (run.kind == Command::run) continue;
    run.environment["answer of " + name_of(run.kind)] =
        short_answer(summarise_run(folder, read_saved_run(folder)));
  }
  const RecordedRun now = std::move(baselines.back());
  baselines.pop_back();

  const Comparison comparison = compare_runs(baselines, now, invocation.gate);
  for (const std::string& warning : comparison.warnings) print_notice("warning: " + warning);
  const std::string heading =
      now.name + " against " + join({invocation.paths.begin(), invocation.paths.end() - 1}, ", ");
  print_result(comparison_report(comparison, invocation.gate, now.facts, heading,
                                 invocation.settings.format));
  return gate_failed(comparison, invocation.gate) ? kExitRegression : kExitDone;
}

}  // namespace overlap
