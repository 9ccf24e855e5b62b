#include "bench/compare/command.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <span>

#include "bench/compare/across.hpp"
#include "bench/compare/logs.hpp"
#include "bench/compare/report.hpp"
#include "bench/nccl_tests/log.hpp"
#include "bench/report/folder_reports.hpp"
#include "harness/cases/axes.hpp"
#include "harness/config/command_line.hpp"
#include "harness/output/console.hpp"
#include "harness/output/report.hpp"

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

std::vector<std::string> parse_across(const Entry& entry) {
  std::vector<std::string> names;
  for (const std::string& typed : split(join(entry.values, ","), ',')) {
    const std::string name = normal_spelling(typed);
    if (std::ranges::count(across_names(), name) == 0)
      throw InputError(unknown_word("axis", typed, across_names()));
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

int compare_between_logs(const Invocation& invocation, const Criteria& asked) {
  std::vector<std::string> warnings;
  std::vector<std::string> paths = distinct_baselines(invocation.paths, warnings);
  const Sides sides{join(paths, ", "), invocation.paths.back()};
  const Criteria criteria = allowing_for_drift(asked, paths.size(), false);
  paths.push_back(sides.now);
  const std::vector<NcclTestsLog> logs = read_logs(paths);
  Comparison comparison = compare_logs(logs, criteria);
  comparison.warnings.insert(comparison.warnings.begin(), warnings.begin(), warnings.end());
  return print_comparison(comparison, criteria, facts_of_log(logs.back()), sides,
                          invocation.settings.format, invocation.screen);
}

int compare_with_log(const Invocation& invocation) {
  Criteria criteria = criteria_of(invocation);
  criteria.has_logs = true;
  const std::vector<std::string>& paths = invocation.paths;
  if (std::ranges::count(criteria.metrics, kCommTime) == 0)
    throw InputError("--metric: an nccl-tests log has only comm_us");
  if (std::ranges::none_of(paths, is_folder)) return compare_between_logs(invocation, criteria);
  const std::vector<NcclTestsLog> logs = read_logs(paths);
  const bool run_is_new = is_folder(paths.back());
  if (logs.size() + 1 != paths.size() || !(run_is_new || is_folder(paths.front())))
    throw InputError(
        "compare sets nccl-tests logs against one result folder: LOG... DIR, or DIR LOG...");
  if (!criteria.across.empty())
    throw InputError("--across takes folders on both sides, or logs on both");
  const RecordedRun run = read_recorded_run(run_is_new ? paths.back() : paths.front());
  const Comparison comparison =
      compare_with_logs(logs, run, run_is_new ? Baseline::logs : Baseline::run, criteria);

  std::vector<std::string> log_names;
  for (const NcclTestsLog& log : logs) log_names.push_back(log.name);
  const Sides sides =
      run_is_new ? Sides{join(log_names, ", "), run.name} : Sides{run.name, join(log_names, ", ")};
  return print_comparison(comparison, criteria, run.facts, sides, invocation.settings.format,
                          invocation.screen);
}

int start_comparing(const Invocation& invocation) {
  if (invocation.paths.size() < 2)
    throw InputError("compare needs a baseline and a new run: overlap-bench compare BASE... NEW");
  if (has_log(invocation.paths)) return compare_with_log(invocation);
  return compare_folders(invocation.paths, criteria_of(invocation), invocation.settings.format,
                         invocation.screen);
}

/// As compare_runs, for each number of ranks that both sides have. Where there are several, a
/// case's name ends with its own.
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

constexpr const char* kIntro =
    R"(Compares saved results, and needs no GPU. For a CI gate, run --baseline is
better, since it can measure a doubtful case again.

Examples:
  Did the new driver make anything 10% slower?
    overlap-bench compare before after --fail-above 10%
  Which is faster, of two runs that differ in --env?
    overlap-bench compare ring tree --across env)";

constexpr const char* kFooter =
    R"(The last line starts with Passed, FAILED or CANNOT JUDGE, and counts the cases.
An "inconclusive" case was too noisy to show a change of --fail-above, but is
not much slower. An "unjudged" case may be 25% slower, or was not measured.

Exit codes: 0 nothing is slower, and a regression of 25% is ruled out;
1 a case is slower, is missing or gave wrong data; 2 bad input, or cannot judge.)";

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

Criteria criteria_of(const Invocation& invocation) {
  Criteria criteria{.fail_inconclusive = invocation.flags.contains("fail-inconclusive")};
  for (const auto& [name, given] : invocation.flags) {
    const Entry& entry = given;
    if (name == "metric")
      criteria.metrics = entry.explain_errors([&] { return parse_metrics(entry); });
    if (name == "fail-above")
      criteria.threshold = entry.explain_errors([&] { return parse_fraction(entry.only_value()); });
    if (name == "across")
      criteria.across = entry.explain_errors([&] { return parse_across(entry); });
  }
  if (criteria.across.empty()) return criteria;
  criteria.gates = invocation.flags.contains("fail-above");
  if (!invocation.flags.contains("metric"))
    criteria.metrics = {has_log(invocation.paths) ? kCommTime : kOverlapTime};
  return criteria;
}

std::vector<Option> criteria_options() {
  return {{"metric", "LIST",
           "the figures to compare (default: the first four)\n"
           "overlap_us: the time when overlapped\n"
           "comm_us, compute_us: the collectives or the kernel alone\n"
           "compute_slowdown, comm_slowdown: how many times as long each takes when overlapped\n"
           "serial_us: the time with no overlap\n"
           "speedup: serial_us divided by overlap_us",
           metric_names},
          {"fail-above", "SHARE", "fail if a case is this much slower (default 5%)"},
          {"fail-inconclusive", "", "also fail if a case is too noisy to rule that out"}};
}

int compare_folders(const std::vector<std::string>& paths, const Criteria& asked, Format format,
                    const Screen& screen, const WritePage& write_page) {
  std::vector<std::string> warnings;
  const std::vector<std::string> folders = distinct_baselines(paths, warnings);
  std::vector<RecordedFolder> baselines;
  for (const std::string& folder : folders) baselines.push_back(read_recorded_folder(folder));
  const RecordedFolder now = read_recorded_folder(paths.back());
  const RunFacts& facts = now.runs.back().facts;
  const Criteria criteria = allowing_for_drift(asked, folders.size(), facts.simulated);
  Comparison comparison = compare_each_count(baselines, now, criteria);
  comparison.warnings.insert(comparison.warnings.begin(), warnings.begin(), warnings.end());
  return print_comparison(comparison, criteria, facts, {join(folders, ", "), paths.back()}, format,
                          screen, write_page);
}

Command compare_command() {
  Option format = setting("format", "table (default), markdown, json, junit or csv");
  format.choices = printed_names<Format>;
  std::vector<Option> options = criteria_options();
  options.push_back(
      {"across", "LIST",
       "choose between two runs: name the flags that they differ in, like env, max-ctas or ranks",
       across_names});
  options.push_back(format);
  return {
      .name = "compare",
      .summary = "Check whether a saved run is slower than earlier ones",
      .intro = kIntro,
      .footer = kFooter,
      .operands = {"FOLDERS",
                   "one or more baselines, then the new run: result folders or nccl-tests logs"},
      .options = std::move(options),
      .run = start_comparing,
      .writes_junit = true};
}

}  // namespace overlap
