#include "bench/explain/report.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "bench/advice/case_tables.hpp"
#include "bench/advice/chain_sentences.hpp"
#include "bench/advice/paste.hpp"
#include "bench/explain/remedies.hpp"
#include "bench/explain/sentences.hpp"
#include "bench/results/summary_table.hpp"
#include "harness/base/algorithms.hpp"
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
    row.add("verdict", verdict_cell(verdict, is_pick));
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
    Sentences tried;
    for (const Summary* each : contest.contenders) {
      for (const Factor& factor : changed_in(contest.factors, each->item))
        add_new_notes({factor.is("size") ? "smaller messages" : "--" + factor.name()}, tried);
    }
    const std::string gain = format_times(decision.gain_over_serial);
    return paragraph(
        {fmt::format("No remedy was shown to help (tried: {}).", all_of_text(tried)),
         serial_wins ? fmt::format("Do not overlap: it is only {} as fast as no overlap.", gain)
         : decision.overlap == Verdict::above
             ? fmt::format("Keep overlapping: it is still {} as fast as no overlap.", gain)
         : decision.overlap == Verdict::tied ? fmt::format("Overlap gains nothing here ({}).", gain)
                                             : "",
         paragraph(what_had_no_effect(contest))});
  }
  return paragraph(
      {fmt::format(
           "The best remedy is {}: kernels and collectives together then run {} as fast as now.",
           changes_text(contest, chosen), format_times(contest.ratio(usual, chosen))),
       serial_wins ? fmt::format("Not overlapping is faster still, by {:.0f}%.",
                                 100 * (1 / decision.gain_over_serial.median - 1))
       : decision.overlap == Verdict::above ? fmt::format("That is {} as fast as no overlap.",
                                                          format_times(decision.gain_over_serial))
                                            : "",
       why_no_paste(decision.advised, decision.to_set)});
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

std::string load_in_words(const Cause& cause) {
  switch (cause.kind) {
    case CauseKind::sm: return "SMs held, with no data moved";
    case CauseKind::memory: return "memory traffic";
    case CauseKind::pcie: return "copies over PCIe";
    case CauseKind::cpu: return "busy CPU threads";
    default: return "a lower GPU clock";
  }
}

std::string verdict_in_words(const Cause& cause) {
  if (cause.grounds == Grounds::other_path || cause.grounds == Grounds::holds_no_sm)
    return "no, not used";
  if (cause.verdict == CauseVerdict::skipped)
    return cause.slowdown.count == 0 ? "not tested" : "unclear";
  return cause.verdict == CauseVerdict::reproduces ? "yes" : name_of(cause.verdict);
}

/// The real slowdown, and under it that of each resource alone.
void add_evidence(Report& report, const Explanation& explanation) {
  const Summary& real = *explanation.real;
  const bool is_cut = real.item.size > 0 || real.item.is_chain();
  report.heading(
      work_heading({&real}) +
      (!is_cut ? "" : (real.item.is_chain() ? " in " : ", each of ") + size_text(real.item)));
  if (explanation.causes.empty()) return;
  Table table;
  const auto add = [&](std::string rival, const Estimate& slowdown, std::string verdict) {
    Row row;
    row.add("rival", std::move(rival));
    row.add("slowdown", Cell::ratio(slowdown));
    row.add("verdict", std::move(verdict));
    table.add(std::move(row));
  };
  add("the real collective", real[&Figures::compute_slowdown], "");
  for (const Cause& cause : explanation.causes) {
    if (is_share_of_the_slowdown(cause.kind))
      add(load_in_words(cause), cause.slowdown, verdict_in_words(cause));
  }
  report.table(table.view(
      {{"compute runs beside", "rival"},
       {"slowdown", "slowdown", "how many times as long an overlapped call takes as one alone"},
       {"the cause?", "verdict"}}));
}

void add_causes(Report& report, const Explanation& explanation) {
  if (explanation.causes.empty()) return;
  report.heading("Each cause alone, in the collective's place");
  report.table(report.rows
                   .view({{"cause", "cause"},
                          {"verdict", "verdict", "whether it does the collective's harm"},
                          {"compute slowdown", "compute_slowdown"},
                          {"added compute time", "compute_lost_us"},
                          {"synthetic load", "load"},
                          {"reached", "load_achieved"}})
                   .without_empty_columns());
  std::vector<std::string> details;
  for (const Cause& cause : explanation.causes) {
    if (const std::string detail = detail_of(cause, *explanation.real); !detail.empty())
      details.push_back(name_of(cause.kind) + ": " + detail);
  }
  report.section("What each verdict rests on", details);
}

void add_remedies(Report& report, const Explanation& explanation, const ReportedRun& run,
                  const RemedyOutcome& outcome) {
  for (const Cause& cause : explanation.causes) {
    const Remedy remedy = remedy_to_offer(cause, run);
    if (remedy.advice.empty()) continue;
    report.heading("Remedy for " + name_of(cause.kind));
    report.item(remedy.advice + (remedy.tried.empty() || outcome.conclusion.empty()
                                     ? " To test it:"
                                     : " It is measured below. To repeat that:"));
    report.code({remedy.command});
  }
  if (outcome.conclusion.empty()) return;
  report.heading("The remedies, measured");
  report.table(outcome.remedies.view({{"remedy", "remedy"},
                                      {"verdict", "verdict"},
                                      {"overlapped", "overlap_us"},
                                      {"gain", "gain", "how many times as fast as it was"},
                                      {"compute slowdown", "compute_slowdown"}}));
}

/// Both change more of a job than this one kernel, and so are not measured or pasted here.
std::string ways_round_a_stall(const Explanation& explanation) {
  const Summary& real = *explanation.real;
  if (!waits_for_every_sm(real) || explanation.named(CauseKind::sm) == nullptr ||
      !real.item.names_kernel() || real.has(Flag::loopback))
    return "";
  return fmt::format(
      "To avoid the wait, send gradients after the backward pass; overlap-bench tune measures "
      "whether that suits your model.{}",
      has_knob(real.item.compute, KernelKnob::bn_mode)
          ? " NCHW batch norm does not need every SM, but that layout can slow your convolutions."
          : "");
}

/// Only one case is explained, which is easy to miss after asking about several kernels.
std::string which_case_it_is(const Summary& real, const Manifest& manifest) {
  const std::size_t kernels =
      group_by(manifest.cases, [](const Case& each) { return each.compute.text; }).size();
  if (kernels > 1) {
    return fmt::format(
        "Of the {} kernels, only {} was explained, since it loses the most time. To explain "
        "another, give it alone with --compute.",
        kernels, real.item.compute.text);
  }
  return manifest.cases.size() > 1 ? fmt::format("Of the {} cases, this one cost compute the most.",
                                                 manifest.cases.size())
                                   : "";
}

/// The weightiest remedy that explain could not measure itself, or an empty one.
Remedy untested_remedy(const Explanation& explanation, const ReportedRun& run,
                       const RemedyOutcome& outcome) {
  std::vector<const Cause*> causes = explanation.culprits();
  for (const Cause& cause : explanation.causes) causes.push_back(&cause);
  for (const Cause* cause : causes) {
    Remedy remedy = remedy_to_offer(*cause, run);
    if (!remedy.advice.empty() && (remedy.tried.empty() || outcome.conclusion.empty()))
      return remedy;
  }
  return {};
}

}  // namespace

Fields explanation_fields(const ReportedRun& run) {
  const Explanation explanation = find_causes(run);
  const RemedyOutcome outcome = remedy_outcome(run);
  Fields fields = {{"case", case_name(explanation.real->item)},
                   {"conclusion", conclusion_of(explanation, facts_of(run.manifest)).text()},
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
  Conclusion answer = conclusion_of(explanation, facts);
  add_evidence(report, explanation);

  begin_details(report, run.name);
  const std::vector<Summary> alone = {real};
  add_details(report, alone, summary_table(alone, facts), facts);
  add_causes(report, explanation);
  if (const std::string more = paragraph(answer.details); !more.empty()) report.item(more);
  add_remedies(report, explanation, run, outcome);

  answer.remedy = paragraph(
      {outcome.conclusion, outcome.paste.lines.empty() ? ways_round_a_stall(explanation) : ""});
  answer.caveats.push_back(which_case_it_is(real, run.manifest));
  answer.caveats.push_back(estimate_sentence({&real}));
  add_answer(report, answer, outcome.paste, facts);
  if (const Remedy remedy = untested_remedy(explanation, run, outcome);
      !remedy.advice.empty() && outcome.paste.lines.empty()) {
    report.item(remedy.advice + " To test it:");
    report.code({remedy.command});
  }
  return report;
}

}  // namespace overlap
