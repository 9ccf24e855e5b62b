#include "bench/compare/command.hpp"

#include <span>

#include "bench/compare/report.hpp"
#include "bench/compare/with_logs.hpp"
#include "bench/nccl_tests/paths.hpp"
#include "bench/report/kinds.hpp"
#include "harness/config/command_line.hpp"
#include "harness/output/console.hpp"
#include "harness/output/render.hpp"

namespace overlap::inline compare {
namespace {

std::vector<std::string> metric_names() {
  std::vector<std::string> names;
  for (const Figure metric : kMetrics) names.emplace_back(row_of(metric).name);
  return names;
}

std::vector<Figure> parse_metrics(const Entry& entry) {
  std::vector<Figure> metrics;
  for (const std::string& name : split(join(entry.values, ","), ',')) {
    const auto* const found = std::ranges::find(kMetrics, normal_spelling(name), [](Figure each) {
      return normal_spelling(row_of(each).name);
    });
    if (found == kMetrics.end()) throw InputError(unknown_word("metric", name, metric_names()));
    if (std::ranges::count(metrics, *found) == 0) metrics.push_back(*found);
  }
  return metrics;
}

/// `compare results/* results/new` names the new run twice, and a link can name any folder twice.
std::vector<std::string> distinct_baselines(const std::vector<std::string>& paths,
                                            std::vector<std::string>& warnings) {
  std::vector<std::string> folders;
  for (const std::string& path : std::span(paths).first(paths.size() - 1)) {
    const auto is_same = [&](const std::string& other) {
      std::error_code ignored;
      return std::filesystem::equivalent(path, other, ignored);
    };
    if (is_same(paths.back())) {
      warnings.push_back(path + " is the new run, and is left out of the baselines");
    } else if (std::ranges::none_of(folders, is_same)) {
      folders.push_back(path);
    }
  }
  if (folders.empty())
    throw InputError(paths.back() + " is its own only baseline, so the gate could never fail");
  return folders;
}

RecordedRun read_with_answer(const std::string& folder) {
  RecordedRun run = read_recorded_run(folder);
  if (run.kind != ResultKind::sweep) {
    run.environment["answer of " + name_of(run.kind)] =
        short_answer(summarise_run(folder, read_saved_run(folder)));
  }
  return run;
}

Criteria criteria_of(const Invocation& invocation) {
  Criteria criteria{.fail_inconclusive = invocation.flags.contains("fail-inconclusive")};
  for (const auto& [name, given] : invocation.flags) {
    const Entry& entry = given;
    if (name == "metric")
      criteria.metrics = entry.explain_errors([&] { return parse_metrics(entry); });
    if (name == "fail-above")
      criteria.threshold = entry.explain_errors([&] { return parse_fraction(entry.only_value()); });
  }
  return criteria;
}

int print_comparison(const Comparison& comparison, const Criteria& criteria, const RunFacts& facts,
                     const std::string& heading, Format format) {
  print_report(comparison_report(comparison, criteria, facts, heading), format);
  const int exit_code = exit_code_of(comparison, criteria);
  // A CI job sends the report to a file, and its log must still say why the step failed.
  if (exit_code == kExitBadInput) print_notice(result_line(comparison, criteria));
  return exit_code;
}

int compare_with_log(const Invocation& invocation) {
  const Criteria criteria = criteria_of(invocation);
  const std::vector<std::string>& paths = invocation.paths;
  const std::vector<NcclTestsLog> logs = read_logs(paths);
  const bool run_is_new = is_folder(paths.back());
  if (logs.size() + 1 != paths.size() || !(run_is_new || is_folder(paths.front())))
    throw InputError(
        "compare sets nccl-tests logs against one result folder: LOG... DIR, or DIR LOG...");
  const RecordedRun run = read_recorded_run(run_is_new ? paths.back() : paths.front());
  const Comparison comparison =
      compare_with_logs(logs, run, run_is_new ? Baseline::logs : Baseline::run, criteria);

  std::vector<std::string> log_names;
  for (const NcclTestsLog& log : logs) log_names.push_back(log.name);
  const std::string heading = run_is_new ? run.name + " against " + join(log_names, ", ")
                                         : join(log_names, ", ") + " against " + run.name;
  return print_comparison(comparison, criteria, run.facts, heading, invocation.settings.format);
}

int compare_folders(const Invocation& invocation) {
  if (invocation.paths.size() < 2)
    throw InputError("compare needs a baseline and a new run: overlap-bench compare BASE... NEW");
  if (has_log(invocation.paths)) return compare_with_log(invocation);
  const Criteria criteria = criteria_of(invocation);
  std::vector<std::string> warnings;
  const std::vector<std::string> folders = distinct_baselines(invocation.paths, warnings);
  std::vector<RecordedRun> baselines;
  for (const std::string& folder : folders) baselines.push_back(read_with_answer(folder));
  const RecordedRun now = read_with_answer(invocation.paths.back());

  Comparison comparison = compare_runs(std::move(baselines), now, criteria);
  comparison.warnings.insert(comparison.warnings.begin(), warnings.begin(), warnings.end());
  return print_comparison(comparison, criteria, now.facts,
                          now.name + " against " + join(folders, ", "), invocation.settings.format);
}

}  // namespace

Command compare_command() {
  Option format = setting("format", "table (default), markdown, json, junit or csv");
  format.choices = printed_names<Format>;
  return {
      .name = "compare",
      .summary = "Gate a CI job: is the last folder slower than the others?",
      .footer =
          "Examples:\n  overlap-bench compare before after --fail-above 10% --format markdown\n\n"
          "Exit codes: 0 nothing is slower, 1 a case is slower, missing or failed,\n"
          "2 bad input, or a case that could not be judged.",

      .operands = {"FOLDERS",
                   "one or more baselines, then the new run; or an nccl-tests log and a run"},
      .options = {{"metric", "LIST",
                   "what to gate on (default overlap_us,comm_us,compute_slowdown)", metric_names},
                  {"fail-above", "SHARE", "the change that counts (default 5%)"},
                  {"fail-inconclusive", "", "fail too where noise hides the answer"},
                  format},
      .run = compare_folders,
      .writes_junit = true};
}

}  // namespace overlap::inline compare
