#include "bench/compare/case_matching.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/cases/axes.hpp"

namespace overlap {

std::string name_without_calls(Case item) {
  item.calls = kAutoCalls;
  return case_name(item);
}

std::vector<Match> match_cases(const std::vector<RecordedRun>& baselines, const RecordedRun& now) {
  std::vector<Match> matches;
  std::map<std::string, std::map<int, std::size_t>> positions;
  for (std::size_t run = 0; run < baselines.size(); ++run) {
    for (const RecordedCase& each : baselines[run].cases) {
      if (each.status != Status::ok) continue;
      const auto [at, is_new] =
          positions[name_without_calls(each.item)].emplace(each.item.calls, matches.size());
      if (is_new) matches.emplace_back();
      matches[at->second].baselines.push_back(&each);
      matches[at->second].runs.push_back(run);
    }
  }
  for (const RecordedCase& each : now.cases) {
    const auto& by_calls = positions[name_without_calls(each.item)];
    auto at = by_calls.find(each.item.calls);
    if (at == by_calls.end() && each.status != Status::ok) at = by_calls.begin();
    (at == by_calls.end() ? matches.emplace_back() : matches[at->second]).now = &each;
  }
  for (const Match& match : matches) {
    if (match.now != nullptr) continue;
    const Case& item = match.baselines.front()->item;
    const auto other = std::ranges::find_if(now.cases, [&](const RecordedCase& each) {
      Case same_calls = each.item;
      same_calls.calls = item.calls;
      return same_calls == item;
    });
    const auto& by_calls = positions[name_without_calls(item)];
    const auto in_every_baseline = [&](int calls) {
      return by_calls.contains(calls) &&
             matches[by_calls.at(calls)].baselines.size() == match.baselines.size() &&
             match.baselines.size() == baselines.size();
    };
    if (other != now.cases.end() && !in_every_baseline(other->item.calls)) {
      throw InputError(
          fmt::format("cannot compare different work: {} made {} calls in a baseline and {} in {}. "
                      "Pin calls in the config, so that no pilot chooses it",
                      name_without_calls(item), item.calls, other->item.calls, now.name));
    }
  }
  return matches;
}

}  // namespace overlap
