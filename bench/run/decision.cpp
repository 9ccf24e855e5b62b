#include "bench/run/decision.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <optional>
#include <tuple>
#include "harness/base/text.hpp"
#include "harness/model/ignored_settings.hpp"

namespace overlap::inline run {
namespace {

std::optional<Influence> influence_of(const Factor& factor, const Contest& contest) {
  const Summary& pick = contest.chosen();
  std::optional<Influence> found;
  for (const Placing& placing : contest.placings) {
    const Summary& rival = *placing.summary;
    const auto is_alike = [&](const Factor& each) {
      return each == factor || each.value_in(rival.item) == each.value_in(pick.item);
    };
    if (&rival == &pick || !std::ranges::all_of(contest.factors, is_alike)) continue;
    if (in_effect(rival, contest.contenders) == in_effect(pick, contest.contenders)) continue;
    const Estimate ratio = contest.ratio(rival, pick);
    const Verdict verdict = differs(judge(ratio)) ? Verdict::above : judge(ratio);
    if (!found) found = {factor, verdict, &rival, ratio.median};
    if (ratio.median > found->cost)
      std::tie(found->worst, found->cost) = std::pair(&rival, ratio.median);
    if (found->verdict == Verdict::tied || verdict == Verdict::above) found->verdict = verdict;
  }
  return found;
}

/// Empty where the case's value did something.
std::string why_ignored(const Factor& factor, const Summary& summary, const Contest& contest) {
  for (const IgnoredSetting& each : ignored_settings(summary, contest.contenders)) {
    if (factor.is(each.axis)) return each.reason;
  }
  return "";
}

/// A value that needs another can do nothing in some cases, and win in the rest.
std::string why_always_ignored(const Factor& factor, const Summary& summary,
                               const Contest& contest) {
  const std::string reason = why_ignored(factor, summary, contest);
  const auto acts_in = [&](const Summary* other) {
    return factor.value_in(other->item) == factor.value_in(summary.item) &&
           why_ignored(factor, *other, contest).empty();
  };
  return reason.empty() || std::ranges::any_of(contest.contenders, acts_in) ? "" : reason;
}

void weigh_against_serial(const Contest& contest, Decision& decision) {
  const Summary& pick = contest.chosen();
  if (!pick.item.has_compute() || !pick.item.has_collective() || pick.item.has_load() ||
      pick.has(Flag::loopback))
    return;
  const auto serial_us = [&](const Summary* each) {
    return (*each)[&Figures::serial_us].median * (each == &pick ? 1 : 1 + kLeastChange);
  };
  const Summary* fastest = &pick;
  for (const Summary* each : contest.contenders) {
    if (each->item.size == pick.item.size && serial_us(each) < serial_us(fastest)) fastest = each;
  }
  decision.gain_over_serial = time_ratio(*fastest, pick, 2, &Figures::serial_us);
  decision.overlap =
      fastest == &pick ? pick.verdict(&Figures::speedup) : judge(decision.gain_over_serial);
}

}  // namespace

bool has_settings(const Contest& contest) {
  return std::ranges::any_of(contest.factors, [](const Factor& each) { return !each.is("size"); });
}

std::string what_had_no_effect(const Contest& contest) {
  std::map<std::string, std::string> sentences;  // one for each factor and reason
  for (const Summary* each : contest.contenders) {
    for (const Factor& factor : contest.factors) {
      const std::string setting = factor.text_in(each->item);
      if (const std::string reason = why_always_ignored(factor, *each, contest); !reason.empty())
        sentences.try_emplace(factor.name() + reason,
                              fmt::format("{} had no effect: {}.", setting, reason));
      for (const std::string& note : each->notes) {
        if ((factor.is("env") && note.starts_with(setting + " had no effect")) ||
            note.find(" overrides " + setting + " ") != std::string::npos)
          sentences.try_emplace(factor.name(), note + ".");
      }
    }
  }
  std::string text;
  for (const auto& [name, sentence] : sentences) text += " " + sentence;
  return trim(text);
}

Decision decide(const Contest& contest) {
  const Summary& pick = contest.chosen();
  Decision decision{.advised = in_effect(pick, contest.contenders)};
  for (const Placing& placing : contest.placings) {
    const Summary* const each = placing.summary;
    decision.any_is_slower = decision.any_is_slower || placing.verdict == SettingVerdict::slower;
    if (!has_settings(contest) || contest.changes_in(*each) > 0 ||
        each->item.size != pick.item.size)
      continue;
    decision.by_default = each;
    decision.gain_over_default = contest.ratio(*each, pick);
  }
  weigh_against_serial(contest, decision);
  for (const Factor& factor : contest.factors) {
    const std::optional<Influence> influence = influence_of(factor, contest);
    if (influence) decision.influences.push_back(*influence);
    // Where the default ran, the pick changes only what it takes to beat that.
    const bool is_needed = !influence || influence->verdict == Verdict::above ||
                           (decision.by_default != nullptr && !factor.is("size"));
    if (is_needed && decision.any_is_slower && !factor.is_default_in(decision.advised))
      decision.to_set.push_back(factor);
  }
  return decision;
}

}  // namespace overlap::inline run
