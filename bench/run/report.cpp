#include "bench/run/report.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "bench/results/heading.hpp"
#include "bench/results/summary_table.hpp"
#include "bench/run/conclusion.hpp"
#include "bench/run/details.hpp"
#include "bench/run/digest.hpp"
#include "bench/run/flag_advice.hpp"
#include "bench/run/headings.hpp"
#include "bench/run/matrix.hpp"
#include "bench/run/paste.hpp"
#include "harness/base/text.hpp"
#include "harness/config/product.hpp"

namespace overlap {
namespace {

constexpr std::size_t kMostParagraphs = 3;

void add_paragraphs(Report& report, const std::vector<Topic>& topics, const RunFacts& facts) {
  for (const Topic& topic : topics) {
    report.named_item(work_heading(topic.cases), conclusion(topic));
    add_paste(report, paste_for(topic.contest, facts));
  }
}

void add_what_was_not_measured(Report& report, const std::vector<Summary>& summaries,
                               const RunFacts& facts) {
  for (const Status status : {Status::failed, Status::skipped}) {
    const auto count =
        static_cast<std::size_t>(std::ranges::count(summaries, status, &Summary::status));
    if (count == 0) continue;
    report.item(fmt::format("Not measured: {} of {} {}{}: {}.", count,
                            counted(summaries.size(), "case"), name_of(status),
                            count > 1 ? ". The first" : "",
                            std::ranges::find(summaries, status, &Summary::status)->reason));
    if (count < summaries.size() || status != Status::skipped || facts.backend != BackendKind::host)
      continue;
    report.item("What needs a GPU cannot run on the host back end. This does:");
    report.code({kRunsAnywhere});
  }
}

std::string advice_word(const Contest& contest) {
  if (contest.favourite == nullptr) return "none";
  if (contest.pick == nullptr) return "do-not-overlap";
  return decide(contest).to_set.empty() ? "keep-default" : "change";
}

Value series_conclusions(const std::vector<Summary>& summaries) {
  Value::List conclusions;
  for (const auto& series : split_into_series(summaries))
    conclusions.emplace_back(
        Fields{{"series", series_name(series.front().item)}, {"text", conclusion(series)}});
  return conclusions;
}

}  // namespace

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
        {"text", conclusion(topic)},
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

void fold_details(Report& report, const std::vector<std::string>& folders) {
  constexpr std::size_t kMostToRepeat = 3;
  std::string command = "overlap-bench report";
  for (const std::string& folder : folders) command += " " + shell_word(folder);
  report.fold(folders.size() > kMostToRepeat ? "# add | less to this command"
                                             : command + " | less");
}

Report sweep_report(const ReportedRun& run, const std::vector<std::string>& notes) {
  const RunFacts facts = facts_of(run.manifest);
  std::vector<Topic> topics = topics_in(run.summaries);
  const std::string controls = topics.size() > 1 ? controls_text(topics) : "";
  if (topics.size() > 1) std::erase_if(topics, [](const Topic& each) { return each.is_control(); });
  const bool is_brief = topics.size() <= kMostParagraphs;

  Report report = report_on(facts, notes);
  report.heading(fmt::format("Conclusions ({})", facts.backend_label()));
  if (is_brief)
    add_paragraphs(report, topics, facts);
  else
    add_digest(report, topics, facts);
  if (!controls.empty()) report.item(controls);
  add_what_was_not_measured(report, run.summaries, facts);
  add_matrix(report, run.summaries);
  fold_details(report, {run.name});

  report.rows = summary_table(run.summaries, facts);
  add_details(report, run.summaries, report.rows, facts);
  report.section("Flags", advice_on_flags(run.summaries, facts.backend));
  // The matrix and the tables have all that a paragraph would say of a load alone.
  std::erase_if(topics, [](const Topic& each) {
    return !each.is_choice() && !each.cases.front()->item.has_collective();
  });
  if (!is_brief && !topics.empty()) {
    report.heading("Each conclusion in full");
    add_paragraphs(report, topics, facts);
  }
  report.add_fields({{"cases", report.rows},
                     {"conclusions", series_conclusions(run.summaries)},
                     {"contests", contest_fields(run.summaries, facts)}});
  return report;
}

}  // namespace overlap
