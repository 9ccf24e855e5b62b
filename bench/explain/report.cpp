#include "bench/explain/report.hpp"

#include <fmt/format.h>

#include "bench/explain/remedy_report.hpp"
#include "bench/explain/words.hpp"
#include "bench/results/heading.hpp"
#include "bench/results/summary_table.hpp"
#include "bench/run/details.hpp"
#include "bench/run/headings.hpp"
#include "bench/run/report.hpp"
#include "harness/base/text.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

std::string load_text(const Case& item) {
  if (!item.load_replaces_collective()) return format_load(item.load);
  return format_load(item.load) + (item.load.kind == LoadKind::pcie
                                       ? " of " + format_bytes(item.size)
                                       : " for " + format_short_time(item.burst_us));
}

void add_load(Row& row, const Summary* stand_in) {
  const bool ran =
      stand_in != nullptr && stand_in->status == Status::ok && stand_in->item.has_load();
  const double achieved = ran ? (*stand_in)[&Figures::load_achieved].median : kNone;
  const std::string unit = ran ? load_unit(stand_in->item.load.kind) : "";
  row.add("load", ran ? load_text(stand_in->item) : "");
  row.add("load_achieved",
          Cell::number(achieved, 3).shown_as(format_number(achieved, 1, " " + unit)));
  row.add("load_unit", unit);
}

Table causes_table(const Explanation& explanation, const ReportedRun& run) {
  const RunFacts facts = facts_of(run.manifest);
  Table table;
  const Summary& real = *explanation.real;
  for (const Cause& cause : explanation.causes) {
    const Remedy remedy = remedy_to_offer(cause, run);
    Row row;
    row.add("cause", name_of(cause.kind));
    row.add("verdict", name_of(cause.verdict));
    row.add_with_interval("compute_slowdown", Cell::ratio(cause.slowdown));
    row.add("compute_lost_us", Cell::time(cause.lost_us));
    row.add_with_interval("real_slowdown", Cell::ratio(real[&Figures::compute_slowdown]));
    row.add("real_lost_us", Cell::time(real[&Figures::compute_lost_us]));
    row.add_with_interval("unexplained", Cell::ratio(explanation.unexplained));
    add_load(row, cause.stand_in);
    row.add("backend", facts.backend_label());
    row.add("case", case_name(real.item));
    row.add("detail", detail_of(cause, real));
    row.add("remedy", remedy.advice);
    row.add("command", remedy.command);
    table.add(std::move(row));
  }
  return table;
}

void add_causes(Report& report, const Explanation& explanation) {
  if (explanation.causes.empty()) return;
  report.heading("Each cause alone, in the collective's place");
  report.table(
      report.rows
          .view({{"cause", "cause"},
                 {"verdict", "verdict", "whether it does the collective's harm"},
                 {"compute slowdown", "compute_slowdown", "a kernel beside it, over one alone"},
                 {"added compute time", "compute_lost_us"},
                 {"synthetic load", "load"},
                 {"reached", "load_achieved"}})
          .without_empty_columns());
}

void add_outcome(Report& report, const RemedyOutcome& outcome) {
  if (outcome.conclusion.empty()) return;
  report.heading("The remedies, measured");
  report.table(outcome.remedies.view({{"remedy", "remedy"},
                                      {"verdict", "verdict"},
                                      {"overlapped", "overlap_us"},
                                      {"gain", "gain", "the time as it was, over this one"},
                                      {"compute slowdown", "compute_slowdown"}}));
  report.heading("What helped most");
  report.item(outcome.conclusion);
  add_paste(report, outcome.paste);
}

}  // namespace

Fields explanation_fields(const ReportedRun& run) {
  const Explanation explanation = find_causes(run);
  const RemedyOutcome outcome = remedy_outcome(run);
  Fields fields = {{"case", case_name(explanation.real->item)},
                   {"conclusion", conclusion_of(explanation)},
                   {"causes", causes_table(explanation, run)},
                   {"helped_most", outcome.conclusion},
                   {"remedies", outcome.remedies}};
  std::ranges::copy(paste_fields(outcome.paste), std::back_inserter(fields));
  return fields;
}

Report explanation_report(const ReportedRun& run, const std::vector<std::string>& notes) {
  const RunFacts facts = facts_of(run.manifest);
  const Explanation explanation = find_causes(run);
  const Summary& real = *explanation.real;
  Report report = report_on(facts, notes);
  report.add_fields(explanation_fields(run));
  report.rows = causes_table(explanation, run);

  const RemedyOutcome outcome = remedy_outcome(run);
  report.heading(fmt::format("Conclusion ({})", facts.backend_label()));
  report.named_item(work_heading({&real}),
                    trim(conclusion_of(explanation) + " " + outcome.conclusion));
  add_paste(report, outcome.paste);
  add_causes(report, explanation);
  fold_details(report, {run.name});

  const std::vector<Summary> alone = {real};
  add_details(report, alone, summary_table(alone, facts), facts);
  std::vector<std::string> details;
  for (const Cause& cause : explanation.causes) {
    if (const std::string detail = detail_of(cause, real); !detail.empty())
      details.push_back(name_of(cause.kind) + ": " + detail);
  }
  report.section("What each verdict rests on", details);
  for (const Cause& cause : explanation.causes) {
    const Remedy remedy = remedy_to_offer(cause, run);
    if (remedy.advice.empty()) continue;
    report.heading("Remedy for " + name_of(cause.kind));
    report.item(remedy.advice + (remedy.tried.empty() || outcome.conclusion.empty()
                                     ? " To test it:"
                                     : " It is measured below. To repeat that:"));
    report.code({remedy.command});
  }
  add_outcome(report, outcome);
  return report;
}

}  // namespace overlap
