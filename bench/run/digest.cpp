#include "bench/run/digest.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "bench/run/paste.hpp"
#include "harness/base/estimate_text.hpp"
#include "harness/base/group_by.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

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
                     format_times((*worst)[figure]), rival_of(worst),
                     format_bytes(worst->item.size));
}

void add_harm(Report& report, const Contenders& cases) {
  const auto victim = [](const Summary* each) {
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

void add_picks(Report& report, const std::vector<const Contest*>& contests, const RunFacts& facts) {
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

  const Paste paste = paste_for(*contests.front(), facts);
  const auto agrees = [&](const Contest* each) { return paste_for(*each, facts) == paste; };
  if (std::ranges::all_of(contests, agrees)) add_paste(report, paste);
}

}  // namespace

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
  if (!choices.empty()) add_picks(report, choices, facts);
}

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

}  // namespace overlap
