#include "bench/explain/report.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "bench/advice/case_tables.hpp"
#include "bench/advice/chain_sentences.hpp"
#include "bench/advice/paste.hpp"
#include "bench/explain/remedies.hpp"
#include "bench/explain/sentences.hpp"
#include "bench/results/summary_table.hpp"
#include "harness/base/statistics.hpp"
#include "harness/base/text.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

/// All is empty where no remedy was measured.
struct RemedyOutcome {
  Table remedies;
  std::string conclusion;
  Paste paste;
};

/// Its default is the case as it was, which comes first.
std::optional<Contest> remedy_contest(const ReportedRun& run) {
  if (!run.remedies || run.remedies->manifest.cases.empty()) return std::nullopt;
  const Case& usual = run.remedies->manifest.cases.front();
  const std::vector<Contest> contests = contests_in(run.remedies->summaries);
  if (contests.empty() || contests.front().contenders.front()->item != usual) return std::nullopt;
  Factors factors = contests.front().factors;
  for (Factor& factor : factors) factor.default_value = factor.value_in(usual);
  return Contest(contests.front().contenders, factors);
}

std::string changes_text(const Contest& contest, const Summary& summary) {
  return factors_text(changed_in(contest.factors, summary.item), summary.item);
}

Table remedies_table(const Contest& contest, const RunFacts& facts) {
  const Summary& usual = *contest.contenders.front();
  Table table;
  for (const Placing& placing : contest.placings) {
    const Summary& each = *placing.summary;
    const bool is_pick = &each == contest.pick && &each != &usual;
    const std::string verdict = contest.favourite == nullptr ? "" : name_of(placing.verdict);
    Row row;
    row.add("remedy", &each == &usual ? "as it was" : changes_text(contest, each));
    row.add("case", case_name(each.item));
    row.add("backend", facts.backend_label());
    row.add("verdict", Cell(verdict).shown_as(is_pick ? "pick" : verdict));
    row.add("pick", is_pick ? "yes" : "");
    row.add("overlap_us", Cell::time(each[&Figures::overlap_us]));
    row.add_with_interval("gain",
                          Cell::ratio(contest.ratio(usual, each)).shown_if(&each != &usual));
    row.add_with_interval("compute_slowdown", Cell::ratio(each[&Figures::compute_slowdown]));
    table.add(std::move(row));
  }
  return table;
}

std::string what_helped(const Contest& contest) {
  const Summary& usual = *contest.contenders.front();
  const Summary& chosen = contest.chosen();
  const Decision decision = decide(contest);
  const bool serial_wins = decision.overlap == Verdict::below;
  if (contest.favourite == nullptr || &chosen == &usual) {
    return trim(fmt::format("None of the remedies that were measured was shown to help.{} {}",
                            serial_wins ? " Do not overlap: serial is faster." : "",
                            what_had_no_effect(contest)));
  }
  return trim(fmt::format("{} helped most: the overlapped work runs {} as fast. {}",
                          changes_text(contest, chosen), format_times(contest.ratio(usual, chosen)),
                          serial_wins
                              ? fmt::format("Not overlapping is faster still, by {:.0f}%.",
                                            100 * (1 / decision.gain_over_serial.median - 1))
                              : why_no_paste(decision.advised, decision.to_set)));
}

RemedyOutcome remedy_outcome(const ReportedRun& run) {
  const std::optional<Contest> contest = remedy_contest(run);
  if (!contest) return {};
  const RunFacts facts = facts_of(run.manifest);
  return {remedies_table(*contest, facts), what_helped(*contest), paste_for(*contest, facts)};
}

/// Empty for a cause that was not named. One that was measured and did not help has no advice, and
/// only the command that repeats the measurement.
Remedy remedy_to_offer(const Cause& cause, const ReportedRun& run) {
  if (!cause.is_named()) return {};
  Remedy remedy = remedy_for(cause.kind, as_by_default(run), facts_of(run.manifest));
  const std::optional<Contest> contest = remedy_contest(run);
  if (remedy.tried.empty() || !contest || contest->favourite == nullptr) return remedy;
  const Summary& usual = *contest->contenders.front();
  const std::vector<Case> tried = cases_to_try(remedy, usual.item);
  const bool helped = std::ranges::any_of(contest->contenders, [&](const Summary* each) {
    return std::ranges::count(tried, each->item) > 0 &&
           judge(contest->ratio(usual, *each)) == Verdict::above;
  });
  if (!helped) remedy.advice.clear();
  return remedy;
}

std::string load_text(const Case& item) {
  if (!item.load_replaces_collective()) return format_load(item.load);
  return format_load(item.load) + (item.load.kind == LoadKind::pcie
                                       ? " of " + format_bytes(item.size)
                                       : " for " + format_short_time(item.burst_us));
}

void add_load(Row& row, const Summary* load_case) {
  const bool ran =
      load_case != nullptr && load_case->status == Status::ok && load_case->item.has_load();
  const double achieved = ran ? (*load_case)[&Figures::load_achieved].median : kNone;
  const std::string unit = ran ? load_unit(load_case->item.load.kind) : "";
  row.add("load", ran ? load_text(load_case->item) : "");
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
    add_load(row, cause.load_case);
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
  if (real.item.is_chain()) report.item(estimate_sentence({&real}));
  add_causes(report, explanation);
  begin_details(report, run.name);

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
