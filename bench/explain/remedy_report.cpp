#include "bench/explain/remedy_report.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "harness/base/estimate_text.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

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

}  // namespace

RemedyOutcome remedy_outcome(const ReportedRun& run) {
  const std::optional<Contest> contest = remedy_contest(run);
  if (!contest) return {};
  const RunFacts facts = facts_of(run.manifest);
  return {remedies_table(*contest, facts), what_helped(*contest), paste_for(*contest, facts)};
}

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

}  // namespace overlap
