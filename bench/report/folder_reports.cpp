#include "bench/report/folder_reports.hpp"

#include <algorithm>

#include "bench/advice/case_tables.hpp"
#include "bench/advice/decision.hpp"
#include "bench/explain/causes.hpp"
#include "bench/explain/report.hpp"
#include "bench/page/page_file.hpp"
#include "bench/report/fleet.hpp"
#include "bench/results/summary_table.hpp"
#include "bench/run/report.hpp"
#include "bench/run/scaling_report.hpp"
#include "bench/run/slowdown_matrix.hpp"
#include "bench/tune/report.hpp"
#include "bench/tune/sentences.hpp"
#include "bench/tune/tuning.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/files.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

/// A typical overlapped run, and the median times of the same work without overlap.
Fields round_of(const Summary& summary, const std::string& work, const std::string& setting) {
  Value::List bars;
  for (const auto& [stream, intervals] : kTimelineStreams) {
    if (summary.timelines.empty()) break;
    for (const Interval& each : summary.timelines.front().*intervals)
      bars.emplace_back(Value::List{stream, each.begin_us, each.end_us});
  }
  return {
      {"work", work},
      {"setting", setting},
      {"bars", bars},
      {"compute_us", summary[&Figures::compute_us].median},
      {"comm_us", summary[&Figures::comm_us].median},
      {"serial_us", summary.item.has_collective() ? summary[&Figures::serial_us].median : kNone}};
}

/// Of each topic its pick or, where there is nothing to choose, its worst case; the worst first.
Value::List rounds_of(const std::vector<Summary>& summaries) {
  const auto harm = [](const Summary* each) {
    return std::fmax((*each)[&Figures::compute_slowdown].median, 0);
  };
  std::vector<std::pair<const Summary*, Contenders>> shown;
  for (const Topic& topic : topics_in(summaries))
    shown.emplace_back(
        topic.is_choice() ? &topic.contest.chosen() : std::ranges::max(topic.cases, {}, harm),
        topic.cases);
  sort_by(shown, [&](const auto& each) { return -harm(each.first); });
  Value::List rounds;
  for (const auto& [summary, cases] : shown)
    rounds.emplace_back(round_of(*summary, work_heading(cases),
                                 factors_text(varied_factors(cases), summary->item)));
  return rounds;
}

/// With every candidate's step, for the chart.
Fields search_fields(const ReportedRun& run) {
  const std::optional<Tuning> tuning = judge_candidates(run);
  Value::List candidates;
  for (const Summary& each : run.summaries) {
    if (each.status != Status::ok) continue;
    const Estimate step = each[&Figures::overlap_us];
    candidates.emplace_back(Fields{{"setting", setting_text(each.item, run.manifest)},
                                   {"pick", tuning && &each == tuning->pick()},
                                   {"line", series_name(each.item)},
                                   {"bucket", each.item.scheme.bucket},
                                   {"final", each.stage == Stage::final},
                                   {"step_us", step.median},
                                   {"step_us_lo", step.lo},
                                   {"step_us_hi", step.hi}});
  }
  Fields fields = tuning_fields(run);
  fields.push_back({"candidates", candidates});
  return fields;
}

/// The page draws whichever of these a run has.
Fields parts_of(const ReportedRun& run, const Factors& swept) {
  const ResultKind kind = run.summaries.empty() ? ResultKind::sweep : run.manifest.kind;
  std::vector<Summary> cases;
  if (kind == ResultKind::sweep) cases = run.summaries;
  if (kind == ResultKind::explanation) cases = {real_case(run)};
  Value::List rounds = rounds_of(cases);
  if (const auto tuning = kind == ResultKind::tuning ? judge_candidates(run) : std::nullopt) {
    const Summary& pick = *tuning->chosen().summary;
    rounds.emplace_back(round_of(pick, "A step", setting_text(pick.item, run.manifest)));
  }
  Value::List places;
  for (const Summary& each : cases) {
    Fields values;
    for (const Factor& factor : swept)
      values.push_back({factor.name(), factor.value_in(each.item)});
    places.emplace_back(values);
  }
  const RunFacts facts = facts_of(run.manifest);
  return {
      {"cases", summary_table(cases, facts)},
      {"places", places},
      {"remarks", detail_remarks(cases, facts)},
      {"rounds", rounds},
      {"tuning", kind == ResultKind::tuning ? Value(search_fields(run)) : Value()},
      {"explanation", kind == ResultKind::explanation ? Value(explanation_fields(run)) : Value()}};
}

/// What the sweeps varied besides the kernel, the most telling first.
Factors swept_factors(const std::vector<ShownFolder>& folders) {
  Contenders cases;
  for (const ShownFolder& folder : folders) {
    for (const ReportedRun& run : folder.runs) {
      if (run.manifest.kind == ResultKind::sweep)
        std::ranges::copy(pointers_to(run.summaries), std::back_inserter(cases));
    }
  }
  Factors factors = varied_factors(cases);
  std::erase_if(factors, [](const Factor& each) { return each.is("compute"); });
  if (factors.empty()) return {};
  const auto leading = std::ranges::find(factors, leading_factor(factors));
  std::rotate(factors.begin(), leading, leading + 1);
  return factors;
}

Fields run_fields(const ReportedRun& run, const Factors& swept) {
  const Manifest& manifest = run.manifest;
  const RunFacts facts = facts_of(manifest);
  Fields machine;
  for (const auto& [name, value] : describe_environment(manifest)) machine.push_back({name, value});
  Fields flags;
  for (const Summary& summary : run.summaries) {
    for (const Flag flag : summary.flags)
      flags.push_back({name_of(flag), flag_advice(flag, facts.backend)});
  }
  Fields fields = fields_of(facts);
  fields.insert(fields.end(), {{"name", run.name},
                               {"command", manifest.command},
                               {"created", manifest.created},
                               {"machine", machine},
                               {"flags", flags}});
  std::ranges::move(parts_of(run, swept), std::back_inserter(fields));
  return fields;
}

}  // namespace

std::string html_report(const std::vector<ShownFolder>& folders, const Report& report) {
  const Factors swept = swept_factors(folders);
  std::vector<std::string> names;
  for (const Factor& factor : swept) names.push_back(factor.name());
  Value::List runs;
  const std::vector<Member> members = members_of(folders);
  for (std::size_t i = 0; i < folders.size(); ++i) {
    const ShownFolder& folder = folders[i];
    const bool is_alone = folders.size() == 1 && !folder.has_parts();
    for (const ReportedRun& run : folder.runs) {
      Fields fields = run_fields(run, swept);
      fields.insert(fields.end(),
                    {{"folder", folder.name},
                     {"host", folder.host()},
                     {"relative_time", Cell::ratio({members[i].time.relative})},
                     {"outlier", folders.size() > 1 && members[i].is_outlier()},
                     {"screen", is_alone ? Value() : page_blocks(result_report(run))}});
      runs.emplace_back(fields);
    }
  }
  return to_html(Fields{{"screen", page_blocks(report)}, {"swept", names}, {"runs", runs}});
}

Report result_report(const ReportedRun& run, std::vector<std::string> notes) {
  std::ranges::copy(run.notes(), std::back_inserter(notes));
  if (run.manifest.kind == ResultKind::sweep || run.summaries.empty())
    return sweep_report(run, notes);
  return run.manifest.kind == ResultKind::explanation ? explanation_report(run, notes)
                                                      : tuning_report(run, notes);
}

Report folder_report(const ShownFolder& folder, const std::vector<std::string>& notes) {
  return folder.has_parts() ? scaling_report(folder.name, folder.runs, notes)
                            : result_report(folder.runs.front(), notes);
}

Report publish_parts(const std::string& folder) {
  const ShownFolder shown = read_folder(folder);
  Report report = folder_report(shown);
  replace_file(std::filesystem::path(folder) / kSummaryFile, to_csv(report.rows));
  replace_file(std::filesystem::path(folder) / kReportFile, html_report({shown}, report));
  return report;
}

void write_reports(const std::filesystem::path& folder, const ReportedRun& run,
                   const Report& report) {
  replace_file(folder / kReportFile, html_report({{run.name, {run}}}, report));
  if (run.manifest.kind == ResultKind::sweep) return;
  replace_file(
      folder / (run.manifest.kind == ResultKind::explanation ? kCausesFile : kFinalistsFile),
      to_csv(report.rows));
}

std::string short_answer(const ReportedRun& run) {
  if (run.manifest.kind == ResultKind::sweep || run.summaries.empty()) return "";
  if (run.manifest.kind == ResultKind::tuning) {
    const std::optional<Tuning> tuning = judge_candidates(run);
    return tuning && tuning->pick() != nullptr ? case_name(tuning->pick()->item) : "";
  }
  std::vector<std::string> named;
  for (const Cause& cause : find_causes(run).causes) {
    if (cause.is_named()) named.push_back(name_of(cause.kind));
  }
  return named.empty() ? "no cause" : join(named, ", ");
}

}  // namespace overlap
