#include "bench/run/report.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "bench/advice/case_remarks.hpp"
#include "bench/advice/case_tables.hpp"
#include "bench/advice/chain_sentences.hpp"
#include "bench/advice/decision.hpp"
#include "bench/advice/paste.hpp"
#include "bench/advice/sentences.hpp"
#include "bench/results/summary_table.hpp"
#include "bench/run/overview.hpp"
#include "bench/run/slowdown_matrix.hpp"
#include "harness/base/statistics.hpp"
#include "harness/base/text.hpp"
#include "harness/config/sweeps.hpp"

namespace overlap {
namespace {

/// One line for all the A/A controls, or empty.
std::string controls_text(const std::vector<Topic>& topics) {
  std::vector<double> ratios;
  std::size_t alarms = 0;
  for (const Topic& topic : topics) {
    if (!topic.is_control()) continue;
    for (const Summary* each : topic.cases) {
      const Estimate ratio = (*each)[&Figures::compute_slowdown];
      ratios.push_back(ratio.median);
      if (differs(judge(ratio))) ++alarms;
    }
  }
  if (ratios.empty()) return "";
  return fmt::format(
      "As a control, {} had nothing beside the kernel, and changed by at most {:.1f}%{}.",
      counted(ratios.size(), "case"),
      100 * std::max(1 - percentile(ratios, 0), percentile(ratios, 1) - 1),
      alarms == 0
          ? ""
          : fmt::format(", with {}: this machine is noisy", counted(alarms, "false alarm")));
}

/// A sentence for the cases that failed, and one for those that were skipped.
Sentences what_was_not_measured(const std::vector<Summary>& summaries) {
  Sentences sentences;
  for (const Status status : {Status::failed, Status::skipped}) {
    const auto count =
        static_cast<std::size_t>(std::ranges::count(summaries, status, &Summary::status));
    if (count == 0) continue;
    sentences.push_back(
        fmt::format("Not measured: {} of {} {}{}: {}.", count, counted(summaries.size(), "case"),
                    name_of(status), count > 1 ? ". The first" : "",
                    std::ranges::find(summaries, status, &Summary::status)->reason));
  }
  return sentences;
}

/// Where nothing can be chosen, the figure that matters is the slowdown.
void add_summary(Report& report, const std::vector<Topic>& topics, const ReportedRun& run) {
  const bool shows_harm = std::ranges::any_of(run.summaries, &Summary::has_stand_in);
  if (topics.size() == 1)
    add_brief_table(report, topics.front(), run.summaries, report.rows, facts_of(run.manifest));
  else
    add_overview_tables(report, topics);
  if (topics.size() == 1 || !shows_harm) report.begin(Part::details);
  add_matrix(report, run.summaries);
}

void add_sweep_answer(Report& report, const std::vector<Topic>& topics, const ReportedRun& run) {
  const RunFacts facts = facts_of(run.manifest);
  const Paste paste = topics.empty()       ? Paste{}
                      : topics.size() == 1 ? paste_for(topics.front().contest, facts)
                                           : overall_paste(topics, facts);
  add_answer(report, sweep_conclusion(run), paste, facts);
  const auto is_skipped = [](const Summary& each) { return each.status == Status::skipped; };
  if (facts.backend == BackendKind::host && !run.summaries.empty() &&
      std::ranges::all_of(run.summaries, is_skipped)) {
    report.item("What needs a GPU cannot run on the host back end. This does:");
    report.code({kRunsAnywhere});
  }
}

/// Among others, the controls are one line.
std::vector<Topic> without_controls(std::vector<Topic> topics) {
  if (topics.size() > 1) std::erase_if(topics, [](const Topic& each) { return each.is_control(); });
  return topics;
}

std::string advice_word(const Contest& contest) {
  if (contest.favourite == nullptr) return "none";
  if (contest.pick == nullptr) return "do-not-overlap";
  return decide(contest).to_set.empty() ? "keep-default" : "change";
}

Value series_conclusions(const std::vector<Summary>& summaries) {
  Value::List conclusions;
  for (const auto& series : split_into_series(summaries))
    conclusions.emplace_back(Fields{{"series", series_name(series.front().item)},
                                    {"text", conclusion_of(series).text()}});
  return conclusions;
}

/// For programs: each contest's pick, its gains, what mattered and the lines to paste.
Value contest_fields(const std::vector<Summary>& summaries, const RunFacts& facts) {
  Value::List contests;
  for (const Topic& topic : topics_in(summaries)) {
    if (!topic.is_choice()) continue;
    const Contest& contest = topic.contest;
    const Decision decision = decide(contest);
    std::map<Verdict, std::vector<std::string>> factors;
    for (const Influence& each : decision.influences)
      factors[each.verdict].push_back(each.factor.name());
    Fields fields = {
        {"work", contest_name(contest.best().item)},
        {"pick", contest.pick == nullptr ? Value() : Value(case_name(contest.pick->item))},
        {"text", conclusion_of(topic).text()},
        {"advice", advice_word(contest)},
        {"mattered", factors[Verdict::above]},
        {"did_not_matter", factors[Verdict::tied]}};
    std::ranges::copy(paste_fields(paste_for(contest, facts)), std::back_inserter(fields));
    for (const auto& [name, gain] :
         {std::pair<std::string, Estimate>("gain_over_default", decision.gain_over_default),
          {"gain_over_serial", decision.gain_over_serial}}) {
      fields.insert(fields.end(), {{name, Cell::ratio(gain)},
                                   {name + "_lo", Cell::ratio({gain.lo})},
                                   {name + "_hi", Cell::ratio({gain.hi})}});
    }
    contests.emplace_back(fields);
  }
  return contests;
}

}  // namespace

Conclusion sweep_conclusion(const ReportedRun& run) {
  const std::vector<Topic> all = topics_in(run.summaries);
  const std::vector<Topic> topics = without_controls(all);
  const std::string controls = all.size() > 1 ? controls_text(all) : "";
  Conclusion result = all.empty()          ? Conclusion{"Nothing was measured.", Tone::failed}
                      : topics.empty()     ? Conclusion{controls}
                      : topics.size() == 1 ? conclusion_of(topics.front())
                                           : overall_conclusion(topics);
  if (!topics.empty()) result.caveats.push_back(controls);
  result.caveats.push_back(estimate_sentence(pointers_to(run.summaries)));
  std::ranges::copy(what_was_not_measured(run.summaries), std::back_inserter(result.caveats));
  if (std::ranges::count(run.summaries, Status::failed, &Summary::status) > 0)
    result.tone = Tone::failed;
  return result;
}

Report sweep_report(const ReportedRun& run, const std::vector<std::string>& notes) {
  const RunFacts facts = facts_of(run.manifest);
  const std::vector<Topic> topics = without_controls(topics_in(run.summaries));
  Report report = report_on(facts, notes);
  report.rows = summary_table(run.summaries, facts);
  add_summary(report, topics, run);

  begin_details(report, run.name);
  add_details(report, run.summaries, report.rows, facts);
  report.section("Flags", advice_on_flags(run.summaries, facts.backend));
  if (!topics.empty()) report.heading("Each conclusion in full");
  for (const Topic& topic : topics) {
    report.named_item(work_heading(topic.cases), conclusion_of(topic).text());
    if (topics.size() > 1) add_paste(report, paste_for(topic.contest, facts));
  }
  add_sweep_answer(report, topics, run);

  report.add_fields({{"cases", report.rows},
                     {"conclusions", series_conclusions(run.summaries)},
                     {"contests", contest_fields(run.summaries, facts)}});
  if (const std::string estimate = estimate_sentence(pointers_to(run.summaries)); !estimate.empty())
    report.add_fields({{"thresholds", threshold_sentences(topics)}, {"estimate", estimate}});
  return report;
}

}  // namespace overlap
