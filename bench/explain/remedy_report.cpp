#include "bench/explain/remedy_report.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "bench/run/paste.hpp"
#include "harness/base/estimate_text.hpp"
#include "harness/base/text.hpp"

namespace overlap::inline explain {
namespace {

Factors changed_from(const Contest& contest, const Summary& real, const Summary& remedy) {
  Factors changed = contest.factors;
  std::erase_if(changed, [&](const Factor& each) {
    return each.value_in(remedy.item) == each.value_in(real.item);
  });
  return changed;
}

/// Of those shown to beat the case as it was, and not to be slower than the best, the least change.
const Summary* most_helpful(const Contest& contest, const Summary& real) {
  std::vector<Placing> helpful = contest.placings;
  std::erase_if(helpful, [&](const Placing& each) {
    return judge(contest.ratio(real, *each.summary)) != Verdict::above;
  });
  if (helpful.empty() || contest.pick == nullptr) return nullptr;
  return std::ranges::min(helpful, {},
                          [&](const Placing& each) {
                            return std::pair(each.verdict == SettingVerdict::slower,
                                             changed_from(contest, real, *each.summary).size());
                          })
      .summary;
}

}  // namespace

RemedyOutcome remedy_outcome(const ReportedRun& run) {
  if (!run.remedies || run.remedies->manifest.cases.empty()) return {};
  const std::vector<Contest> contests = contests_in(run.remedies->summaries);
  if (contests.empty() ||
      contests.front().contenders.front()->item != run.remedies->manifest.cases.front())
    return {};
  Contest contest = contests.front();
  const Summary& real = *contest.contenders.front();
  const Summary* const helped = most_helpful(contest, real);
  const RunFacts facts = facts_of(run.manifest);

  RemedyOutcome outcome;
  for (const Placing& placing : contest.placings) {
    const Summary& each = *placing.summary;
    Row row;
    row.add("remedy", &each == &real ? "as it was"
                                     : factors_text(changed_from(contest, real, each), each.item));
    row.add("case", case_name(each.item));
    row.add("backend", facts.backend_label());
    row.add("verdict", Cell(name_of(placing.verdict))
                           .shown_as(&each == helped ? "pick" : name_of(placing.verdict)));
    row.add("pick", &each == helped ? "yes" : "");
    row.add("overlap_us", Cell::time(each[&Figures::overlap_us]));
    row.add_with_interval("gain", Cell::ratio(contest.ratio(real, each)).shown_if(&each != &real));
    row.add_with_interval("compute_slowdown", Cell::ratio(each[&Figures::compute_slowdown]));
    outcome.remedies.add(std::move(row));
  }

  if (helped != nullptr) contest.pick = helped;
  const Decision decision = decide(contest);
  const std::string serial = decision.overlap != Verdict::below
                                 ? ""
                                 : fmt::format(" Not overlapping is faster still, by {:.0f}%.",
                                               100 * (1 / decision.gain_over_serial.median - 1));
  if (helped == nullptr) {
    outcome.conclusion = "None of the remedies that were measured was shown to help." +
                         (serial.empty() ? "" : std::string(" Do not overlap: serial is faster."));
    outcome.conclusion = trim(outcome.conclusion + " " + what_had_no_effect(contest));
    return outcome;
  }
  contest.factors = changed_from(contest, real, *helped);
  outcome.conclusion = fmt::format("{} helped most: the overlapped work runs {} as fast.{}",
                                   factors_text(contest.factors, helped->item),
                                   format_times(contest.ratio(real, *helped)), serial);
  outcome.paste = lines_for(contest, facts);
  return outcome;
}

}  // namespace overlap::inline explain
