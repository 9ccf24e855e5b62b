#include "bench/report/page.hpp"

#include "bench/explain/causes.hpp"
#include "bench/explain/report.hpp"
#include "bench/run/conclusion.hpp"
#include "bench/run/ranking.hpp"
#include "bench/run/series_table.hpp"
#include "bench/tune/advice.hpp"
#include "bench/tune/report.hpp"
#include "harness/model/axes.hpp"
#include "harness/output/render.hpp"
#include "harness/results/heading.hpp"
#include "harness/results/summary_table.hpp"

namespace overlap::inline report {
namespace {

Fields bars_of(const Summary& summary) {
  Value::List bars;
  for (const auto& [lane, intervals] : kTimelineLanes) {
    if (summary.timelines.empty()) break;
    for (const Interval& each : summary.timelines.front().*intervals)
      bars.emplace_back(Value::List{lane, each.begin_us, each.end_us});
  }
  return {{"size", summary.item.size}, {"bars", bars}};
}

Fields series_fields(const std::vector<Summary>& series, const RunFacts& facts) {
  const std::optional<Ranking> ranking = rank_sizes(series);
  return {{"heading", series_heading(series)},
          {"kernel", kernel_heading(series)},
          {"setting", setting_heading(series.front().item)},
          {"conclusion", conclusion(series)},
          {"remarks", series_remarks(series, facts)},
          {"cases", summary_table(series, facts)},
          {"timeline", ranking ? Value(bars_of(*ranking->best)) : Value()}};
}

/// With every candidate's step, for the chart, and the pick's timeline.
Fields search_fields(const ReportedRun& run) {
  Value::List candidates;
  for (const Summary& each : run.summaries) {
    if (each.status != Status::ok) continue;
    const Estimate step = each[&Figures::overlap_us];
    candidates.emplace_back(Fields{{"setting", setting_text(each.item)},
                                   {"line", series_name(each.item)},
                                   {"bucket", each.item.policy.bucket},
                                   {"final", each.stage == Stage::final},
                                   {"step_us", step.median},
                                   {"step_us_lo", step.lo},
                                   {"step_us_hi", step.hi}});
  }
  const std::optional<Tuning> tuning = judge_candidates(run);
  Fields fields = tuning_fields(run);
  fields.push_back({"candidates", candidates});
  fields.push_back({"timeline", tuning ? Value(bars_of(*tuning->picked().summary)) : Value()});
  return fields;
}

/// The page draws whichever of these a run has.
struct Parts {
  Value::List series;
  Value explanation;
  Value tuning;
};

Parts parts_of(const ReportedRun& run, const RunFacts& facts) {
  Parts parts;
  if (run.summaries.empty()) return parts;
  if (run.manifest.kind == ResultKind::sweep) {
    for (const auto& series : split_into_series(run.summaries))
      parts.series.emplace_back(series_fields(series, facts));
  } else if (run.manifest.kind == ResultKind::explanation) {
    parts.series.emplace_back(series_fields({real_case(run)}, facts));
    parts.explanation = explanation_fields(run);
  } else {
    parts.tuning = search_fields(run);
  }
  return parts;
}

Fields run_fields(const ReportedRun& run) {
  const Manifest& manifest = run.manifest;
  const RunFacts facts = facts_of(manifest);
  Fields machine;
  for (const auto& [name, value] : describe_environment(manifest)) machine.push_back({name, value});
  Fields flags;
  for (const Summary& summary : run.summaries) {
    for (const Flag flag : summary.flags)
      flags.push_back({name_of(flag), flag_advice(flag, facts.backend)});
  }
  const Parts parts = parts_of(run, facts);
  Fields fields = fields_of(facts);
  fields.insert(fields.end(), {{"name", run.name},
                               {"title", title(facts)},
                               {"command", manifest.command},
                               {"created", manifest.created},
                               {"notes", notes_of(manifest, run.summaries.size())},
                               {"machine", machine},
                               {"flags", flags},
                               {"series", parts.series},
                               {"tuning", parts.tuning},
                               {"explanation", parts.explanation}});
  return fields;
}

}  // namespace

std::string html_report(const std::vector<ReportedRun>& runs) {
  Value::List data;
  for (const ReportedRun& run : runs) data.emplace_back(run_fields(run));
  return to_html(data);
}

}  // namespace overlap::inline report
