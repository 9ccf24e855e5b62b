#include "bench/advice/decision.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cctype>
#include <optional>
#include <tuple>

#include "bench/policies/buckets.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/text.hpp"

namespace overlap {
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

bool stops_short_of_ddp(const Contest& contest) {
  const Bytes ddps = with_defaults({kDefaultPolicy}, {}).bucket;
  const Case& item = contest.chosen().item;
  // A bucket that holds the whole total is the serial run, which was measured.
  if (item.collective != CollectiveKind::all_reduce || item.size == ddps || item.total <= ddps)
    return false;
  return std::ranges::none_of(contest.contenders, [&](const Summary* each) {
    return item.size < ddps ? each->item.size > item.size : each->item.size < item.size;
  });
}

}  // namespace

std::string bytes_text(Bytes size) {
  std::string text = format_bytes(size);
  const bool has_unit = std::isalpha(static_cast<unsigned char>(text.back())) != 0;
  return has_unit ? text.insert(text.size() - 1, " ") + "iB" : text + " bytes";
}

std::string size_text(const Case& item) {
  return item.is_chain() ? counted(static_cast<std::size_t>(item.pieces), "piece")
                         : bytes_text(item.size);
}

bool has_settings(const Contest& contest) {
  return std::ranges::any_of(contest.factors, [](const Factor& each) { return !each.is("size"); });
}

std::vector<std::string> what_had_no_effect(const Contest& contest) {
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
  std::vector<std::string> all;
  for (const auto& [name, sentence] : sentences) all.push_back(sentence);
  return all;
}

Decision decide(const Contest& contest) {
  const Summary& chosen = contest.chosen();
  Decision decision{.advised = in_effect(chosen, contest.contenders),
                    .by_default = has_settings(contest) ? contest.default_for(chosen) : nullptr,
                    .gain_over_serial = contest.gain_over_serial(chosen),
                    .overlap = contest.overlap_verdict(chosen),
                    .any_is_slower = contest.placings.back().verdict == SettingVerdict::slower};
  if (decision.by_default != nullptr)
    decision.gain_over_default = contest.ratio(*decision.by_default, chosen);
  for (const Factor& factor : contest.factors) {
    const std::optional<Influence> influence = influence_of(factor, contest);
    if (influence) decision.influences.push_back(*influence);
    const bool size_matters = factor.default_value.empty() && decision.any_is_slower &&
                              (!influence || influence->verdict == Verdict::above);
    if (size_matters || factor.is_changed_in(decision.advised)) decision.to_set.push_back(factor);
    if (size_matters) decision.stops_short_of_ddp = stops_short_of_ddp(contest);
  }
  return decision;
}

std::vector<Topic> topics_in(const std::vector<Summary>& summaries) {
  const auto topic_name = [](const Contest& contest) {
    const Case& first = contest.contenders.front()->item;
    return contest.contenders.size() > 1 ? case_name(first) : series_name(first);
  };
  std::vector<Topic> topics;
  for (const std::vector<Contest>& contests : group_by(contests_in(summaries), topic_name)) {
    Contenders cases;
    for (const Contest& each : contests)
      std::ranges::copy(each.contenders, std::back_inserter(cases));
    topics.push_back({cases, std::ranges::min(contests, {}, [](const Contest& each) {
                        return each.best()[&Figures::overlap_us].median;
                      })});
  }
  return topics;
}

}  // namespace overlap
