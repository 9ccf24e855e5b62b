#include "bench/front/commands.hpp"
#include "harness/report/comparison_report.hpp"
#include "harness/report/console.hpp"
#include "harness/report/reported_run.hpp"

namespace overlap {
namespace {

std::vector<std::size_t> parse_metrics(const Entry& entry) {
  std::vector<std::string> valid;
  for (const Metric& metric : kMetrics) valid.emplace_back(metric.name);
  std::vector<std::size_t> metrics;
  for (const std::string& name : split(join(entry.values, ","), ',')) {
    const auto found = std::ranges::find(valid, normal_spelling(name), normal_spelling);
    if (found == valid.end()) throw InputError(unknown_word("metric", name, valid));
    const auto position = static_cast<std::size_t>(found - valid.begin());
    if (std::ranges::count(metrics, position) == 0) metrics.push_back(position);
  }
  return metrics;
}

}  // namespace

CommandSpec compare_spec() {
  return {
      .command = Command::compare,
      .summary = "Gate a CI job: is the last folder slower than the others?",
      .footer =
          "Examples:\n  overlap-bench compare before after --fail-above 10% --format markdown\n\n"
          "Exit codes: 0 passed, 1 a case is slower, missing or failed, 2 bad input.",
      .paths_name = "FOLDERS",
      .paths_help = "one or more baselines, then the new run; or an nccl-tests log and a run",
      .flags = {{"metric", "LIST", "what to gate on (default overlap_us,comm_us,compute_slowdown)"},
                {"fail-above", "SHARE", "the change that counts (default 5%)"},
                {"fail-inconclusive", "", "fail too where noise hides the answer"}},
      .settings = {{"format", "", "table (default), markdown, json, junit or csv"}}};
}

Gate gate_of(const Invocation& invocation) {
  Gate gate{.fail_inconclusive = invocation.flags.contains("fail-inconclusive")};
  for (const auto& [name, given] : invocation.flags) {
    const Entry& entry = given;
    if (name == "metric") gate.metrics = entry.explain_errors([&] { return parse_metrics(entry); });
    if (name == "fail-above")
      gate.threshold = entry.explain_errors([&] { return parse_fraction(entry.only_value()); });
  }
  return gate;
}

int compare_command(const Invocation& invocation) {
  const Gate gate = gate_of(invocation);
  std::vector<RecordedRun> baselines;
  for (const std::string& folder : invocation.paths) {
    RecordedRun& run = baselines.emplace_back(read_recorded_run(folder));
    if (run.kind == Command::run) continue;
    run.environment["answer of " + name_of(run.kind)] =
        short_answer(summarise_run(folder, read_saved_run(folder)));
  }
  const RecordedRun now = std::move(baselines.back());
  baselines.pop_back();

  const Comparison comparison = compare_runs(baselines, now, gate);
  for (const std::string& warning : comparison.warnings) print_notice("warning: " + warning);
  const std::string heading =
      now.name + " against " + join({invocation.paths.begin(), invocation.paths.end() - 1}, ", ");
  print_result(comparison_report(comparison, gate, now.facts, heading, invocation.settings.format));
  return gate_failed(comparison, gate) ? kExitRegression : kExitDone;
}

}  // namespace overlap
