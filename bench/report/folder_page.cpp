#include "bench/report/folder_page.hpp"

#include <algorithm>

#include "bench/explain/causes.hpp"
#include "bench/explain/report.hpp"
#include "bench/page/page_file.hpp"
#include "bench/report/fleet.hpp"
#include "bench/report/folder_reports.hpp"
#include "bench/results/summary_table.hpp"
#include "bench/run/slowdown_matrix.hpp"
#include "bench/tune/candidates.hpp"
#include "bench/tune/sentences.hpp"
#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

/// Every candidate's step, with what it is drawn against.
Value::List candidates_of(const Tuning& tuning, const ReportedRun& run) {
  const Manifest& manifest = run.manifest;
  const Summary* const usual = tuning.by_default();
  Value::List candidates;
  for (const Summary& each : run.summaries) {
    if (each.status != Status::ok || each.rounds.empty()) continue;
    const Case& item = each.item;
    const Job job = job_in(item, manifest);
    const bool knows_memory = applies(memory_of(item, manifest.model, job));
    const Estimate step = each[&Figures::overlap_us];
    candidates.emplace_back(Fields{
        {"setting", setting_text(item, manifest)},
        {"policy", item.scheme.kind == kSerial ? "no overlap" : name_of(item.scheme.kind)},
        {"pick", &each == tuning.pick()},
        {"default", &each == usual},
        {"final", each.stage == Stage::final},
        {"bucket", item.scheme.bucket},
        {"peak_bytes", knows_memory ? peak_of(item, manifest.model, job, manifest.method) : kNone},
        {"step_us", step.median},
        {"step_us_lo", step.lo},
        {"step_us_hi", step.hi}});
  }
  return candidates;
}

Fields sweep_pictures(const ReportedRun& run, const Factors& swept) {
  Value::List places;
  for (const Summary& each : run.summaries) {
    Fields values;
    for (const Factor& factor : swept)
      values.push_back({factor.name(), factor.value_in(each.item)});
    places.emplace_back(values);
  }
  return {{"cases", summary_table(run.summaries, facts_of(run.manifest))},
          {"places", places},
          {"comparisons", topic_timelines(run.summaries)}};
}

/// The page draws whichever of these a run has.
Fields pictures_of(const ReportedRun& run, const Factors& swept) {
  if (run.summaries.empty()) return {};
  if (run.manifest.kind == ResultKind::sweep) return sweep_pictures(run, swept);
  if (run.manifest.kind == ResultKind::explanation)
    return {{"explanation", explanation_fields(run)},
            {"comparisons", topic_timelines({real_case(run)})}};
  const std::optional<Tuning> tuning = judge_candidates(run);
  if (!tuning) return {};
  return {{"candidates", candidates_of(*tuning, run)},
          {"has_activations", has_activations(run.manifest.model)},
          {"comparisons", tuning_timelines(*tuning, run.manifest)}};
}

/// What the sweeps varied besides the kernel or chain, the most telling first.
Factors swept_factors(const std::vector<ShownFolder>& folders) {
  Contenders cases;
  for (const ShownFolder& folder : folders) {
    for (const ReportedRun& run : folder.runs) {
      if (run.manifest.kind == ResultKind::sweep)
        std::ranges::copy(pointers_to(run.summaries), std::back_inserter(cases));
    }
  }
  Factors factors = varied_factors(cases);
  std::erase_if(factors, [](const Factor& each) { return each.is("compute") || each.is("chain"); });
  if (factors.empty()) return {};
  const auto leading = std::ranges::find(factors, leading_factor(factors));
  std::rotate(factors.begin(), leading, leading + 1);
  return factors;
}

Fields run_fields(const ReportedRun& run, const Factors& swept) {
  const Manifest& manifest = run.manifest;
  Fields machine;
  for (const auto& [name, value] : describe_environment(manifest)) machine.push_back({name, value});
  Fields fields = fields_of(facts_of(manifest));
  fields.insert(fields.end(), {{"name", run.name},
                               {"command", manifest.command},
                               {"created", manifest.created},
                               {"machine", machine}});
  std::ranges::move(pictures_of(run, swept), std::back_inserter(fields));
  return fields;
}

/// The page's own details hold the rest.
Value answer_of(const ReportedRun& run) {
  Report report = result_report(run);
  report.blocks = report.blocks_of({Part::answer});
  return page_blocks(report);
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
      fields.insert(fields.end(), {{"folder", folder.name},
                                   {"host", folder.host()},
                                   {"relative_time", Cell::ratio({members[i].time.relative})},
                                   {"outlier", folders.size() > 1 && members[i].is_outlier()},
                                   {"report", is_alone ? Value() : answer_of(run)}});
      runs.emplace_back(fields);
    }
  }
  return to_html(Fields{{"title", page_title(folders)},
                        {"report", page_blocks(report)},
                        {"swept", names},
                        {"runs", runs}});
}

}  // namespace overlap
