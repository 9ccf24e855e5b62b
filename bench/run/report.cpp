#include "bench/run/report.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "bench/advice/case_tables.hpp"
#include "bench/advice/chain_sentences.hpp"
#include "bench/advice/decision.hpp"
#include "bench/advice/paste.hpp"
#include "bench/advice/sentences.hpp"
#include "bench/results/summary_table.hpp"
#include "bench/run/slowdown_matrix.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/statistics.hpp"
#include "harness/base/text.hpp"
#include "harness/config/sweeps.hpp"

namespace overlap {
namespace {

// The first screen of a sweep that has too many topics for a paragraph each.

constexpr std::size_t kMostDigestRows = 8;

std::string rival_of(const Summary* summary) {
  const Case& item = summary->item;
  return item.has_load()                ? format_load(item.load)
         : summary->has(Flag::loopback) ? "a send to itself"
                                        : name_of(item.collective);
}

std::string harm_text(const Contenders& cases) {
  const Figure figure =
      cases.front()->item.has_compute() ? &Figures::compute_slowdown : &Figures::comm_slowdown;
  Contenders slowed = cases;
  std::erase_if(slowed,
                [&](const Summary* each) { return each->verdict(figure) != Verdict::above; });
  if (slowed.empty()) return "No slowdown was shown.";
  Contenders stalled = slowed;
  std::erase_if(stalled, [](const Summary* each) { return !each->has(Flag::blocked); });
  std::vector<std::string> rivals;
  for (const Contenders& same : group_by(stalled, rival_of))
    rivals.push_back(rival_of(same.front()));
  const Summary* const worst =
      std::ranges::max(slowed, {}, [&](const Summary* each) { return (*each)[figure].median; });
  return fmt::format("{}. At worst {} as long, beside {} at {}.",
                     rivals.empty() ? "Does not stall" : "Stalls beside " + all_of_text(rivals),
                     format_times((*worst)[figure]), rival_of(worst), size_text(worst->item));
}

void add_harm(Report& report, const Contenders& cases) {
  const auto victim = [](const Summary* each) {
    if (each->item.is_chain()) return format_chain(each->item.chain);
    return each->item.has_compute() ? each->item.compute.text : name_of(each->item.collective);
  };
  const std::vector<Contenders> victims = group_by(cases, victim);
  for (std::size_t i = 0; i < std::min(victims.size(), kMostDigestRows); ++i)
    report.named_item(victim(victims[i].front()), harm_text(victims[i]));
  if (victims.size() > kMostDigestRows)
    report.item(fmt::format("and {} more, below", victims.size() - kMostDigestRows));
}

std::string overlap_word(Verdict verdict) {
  return verdict == Verdict::above ? "pays" : verdict_word(verdict, "", "loses");
}

void add_picks(Report& report, const std::vector<const Contest*>& contests) {
  Contenders chosen;
  for (const Contest* contest : contests) chosen.push_back(&contest->chosen());
  const Factors varied = varied_factors(chosen);
  Table table;
  for (std::size_t i = 0; i < std::min(contests.size(), kMostDigestRows); ++i) {
    const Contest& contest = *contests[i];
    const Decision decision = decide(contest);
    Factors work = varied;
    std::erase_if(
        work, [&](const Factor& each) { return std::ranges::count(contest.factors, each) > 0; });
    Row row;
    row.add("work", factors_text(work, contest.chosen().item));
    row.add("pick", contest.pick == nullptr ? ""
                    : !decision.any_is_slower && decision.by_default == nullptr
                        ? "any"
                        : factors_text(contest.factors, contest.pick->item));
    row.add(
        "default",
        Cell::ratio(decision.gain_over_default).shown_if(decision.by_default != &contest.chosen()));
    row.add("serial", Cell::ratio(decision.gain_over_serial));
    row.add("overlap", overlap_word(decision.overlap));
    table.add(std::move(row));
  }
  report.table(table
                   .view({{"work", "work"},
                          {"pick", "pick"},
                          {"gain over default", "default", "its time over the pick's"},
                          {"gain over serial", "serial", "above 1, overlap pays"},
                          {"overlap", "overlap"}})
                   .without_empty_columns());
  if (contests.size() > kMostDigestRows)
    report.item(fmt::format("and {} more, below", contests.size() - kMostDigestRows));
}

void add_common_paste(Report& report, const std::vector<const Contest*>& contests,
                      const RunFacts& facts) {
  const Paste paste = paste_for(*contests.front(), facts);
  const auto agrees = [&](const Contest* each) { return paste_for(*each, facts) == paste; };
  if (std::ranges::all_of(contests, agrees)) add_paste(report, paste);
}

void add_chain_picks(Report& report, const std::vector<const Contest*>& contests) {
  Table table;
  for (const Contest* contest : contests) {
    const Summary* const fastest_cut = cut_case_of(*contest);
    const Summary& cut = fastest_cut == nullptr ? contest->chosen() : *fastest_cut;
    const Decision decision = decide(*contest);
    const std::string to_set = factors_text(decision.to_set, decision.advised);
    Row row;
    row.add("chain", work_heading(contest->contenders));
    row.add("pick", contest->pick == nullptr ? "" : to_set.empty() ? "do not cut" : to_set);
    row.add("pieces", Cell::count(cut.item.pieces));
    row.add("gain", Cell::ratio(contest->gain_over_serial(cut)));
    row.add("cutting", Cell::time(cut[&Figures::cutting_cost_us].median));
    row.add("overlap", Cell::time(cut[&Figures::overlap_saving_us].median));
    row.add("contention", Cell::time(cut[&Figures::contention_us].median));
    table.add(std::move(row));
  }
  report.table(table
                   .view({{"chain", "chain"},
                          {"pick", "pick"},
                          {"best cut", "pieces", "its pieces, which the next columns are about"},
                          {"gain over uncut", "gain", "above 1, cutting pays"},
                          {"cutting costs", "cutting"},
                          {"overlap wins", "overlap"},
                          {"contention takes", "contention"}})
                   .without_empty_columns());
}

/// A sentence for each kernel beside its loads, and a row for each choice.
void add_digest(Report& report, const std::vector<Topic>& topics, const RunFacts& facts) {
  Contenders harmed;
  std::vector<const Contest*> choices;
  for (const Topic& topic : topics) {
    const Summary& first = *topic.cases.front();
    const bool has_rival = first.item.has_load() || first.has(Flag::loopback);
    if (has_rival) std::ranges::copy(topic.cases, std::back_inserter(harmed));
    if (has_rival ? has_settings(topic.contest) : !topic.is_control())
      choices.push_back(&topic.contest);
  }
  add_harm(report, harmed);
  std::vector<const Contest*> chains;
  std::vector<const Contest*> others;
  for (const Contest* each : choices)
    (each->best().item.is_chain() ? chains : others).push_back(each);
  if (!others.empty()) add_picks(report, others);
  if (!chains.empty()) add_chain_picks(report, chains);
  if (!choices.empty()) add_common_paste(report, choices, facts);
}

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
  return fmt::format("A/A control: in {}, the same work twice is within {:.1f}%{}.",
                     counted(ratios.size(), "case"),
                     100 * std::max(1 - percentile(ratios, 0), percentile(ratios, 1) - 1),
                     alarms == 0 ? ""
                                 : fmt::format(", with {}: this machine is noisy",
                                               counted(alarms, "false alarm")));
}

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

}  // namespace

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
  const std::vector<std::string> thresholds = threshold_sentences(topics);
  report.items(thresholds);
  const std::string estimate = estimate_sentence(pointers_to(run.summaries));
  if (!estimate.empty()) report.item(estimate);
  if (!controls.empty()) report.item(controls);
  add_what_was_not_measured(report, run.summaries, facts);
  add_matrix(report, run.summaries);
  begin_details(report, run.name);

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
  if (!estimate.empty()) report.add_fields({{"thresholds", thresholds}, {"estimate", estimate}});
  return report;
}

}  // namespace overlap
