#include "harness/contest/ranking.hpp"

#include <algorithm>
#include <numeric>
#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

/// The fastest of those with the most rounds. A case with fewer was dropped as slower.
const Summary* leader_in_one_process(Contenders contenders) {
  std::size_t rounds = 0;
  for (const Summary* each : contenders) rounds = std::max(rounds, each->rounds.size());
  std::erase_if(contenders, [&](const Summary* each) { return each->rounds.size() < rounds; });
  RoundTimes times;
  for (const Summary* each : contenders) times.push_back(sustained_times(*each));
  return contenders[leader_of(times)];
}

const Summary* best_of(const Contenders& contenders) {
  Contenders leaders;
  for (const Contenders& sharing :
       group_by(contenders, [](const Summary* each) { return each->item.env; }))
    leaders.push_back(leader_in_one_process(sharing));
  // One whose processes failed after a lucky launch or two must not keep the rest from a verdict.
  const auto standing = [](const Summary* each) {
    return std::pair(each->stage != Stage::dropped, std::min(each->launches(), kLeastLaunches));
  };
  return std::ranges::min(leaders, [&](const Summary* one, const Summary* other) {
    if (standing(one) != standing(other)) return standing(one) > standing(other);
    return time_ratio(*one, *other, 2).median < 1;
  });
}

Estimate ratio_of_rounds(const Summary& over, const Summary& under, std::size_t contenders,
                         Figure figure) {
  // A case that was measured apart is compared with one rival at a time.
  if (over.was_measured_apart()) contenders = 2;
  if (over.item.env != under.item.env)
    return ratio_between(over.launches_of(figure), under.launches_of(&Figures::overlap_us),
                         contenders);
  const std::vector<double> ratios =
      paired_ratios(values_of(over.rounds, figure), values_of(under.rounds, &Figures::overlap_us));
  return estimate_over(by_launch(over.rounds, ratios), contenders);
}

bool left_early(const Summary& summary, const Summary& best) {
  return summary.stage == Stage::dropped ||
         (best.launches() == 1 && summary.item.env == best.item.env &&
          summary.rounds.size() < best.rounds.size());
}

}  // namespace

std::vector<std::size_t> fastest_first(const RoundTimes& times) {
  const std::size_t rounds = std::ranges::min(times, {}, &std::vector<double>::size).size();
  std::vector<double> typical;
  for (std::size_t round = 0; round < rounds; ++round) {
    std::vector<double> all;
    for (const std::vector<double>& each : times) all.push_back(each[round]);
    typical.push_back(median(all));
  }
  std::vector<double> scores;
  for (const std::vector<double>& each : times)
    scores.push_back(median(paired_ratios(each, typical)));
  std::vector<std::size_t> order(times.size());
  std::iota(order.begin(), order.end(), 0);
  sort_by(order, [&](std::size_t i) { return scores[i]; });
  return order;
}

std::vector<double> sustained_times(const Summary& summary) {
  std::vector<double> times = values_of(summary.rounds, &Figures::overlap_us);
  for (double& time : times) time *= summary.sustained_slowdown(&Figures::overlap_us).median;
  return times;
}

Estimate time_ratio(const Summary& over, const Summary& under, std::size_t contenders,
                    Figure figure) {
  const Estimate brief = ratio_of_rounds(over, under, contenders, figure);
  if (&over == &under && figure == &Figures::overlap_us) return brief;
  const Estimate top = over.sustained_slowdown(figure);
  const Estimate bottom = under.sustained_slowdown(&Figures::overlap_us);
  return {brief.median * top.median / bottom.median, brief.lo * top.lo / bottom.hi,
          brief.hi * top.hi / bottom.lo, brief.count};
}

bool has_verdict(const std::vector<Placing>& placings) {
  const Summary& best = *placings.front().summary;
  std::vector<Placing> judged = placings;
  std::erase_if(judged, [](const Placing& each) { return !each.is_judged(); });
  const auto is_of_other_processes = [&](const Placing& each) {
    return each.summary->item.env != best.item.env;
  };
  return !best.has(Flag::shared_gpu) && judged.size() >= 2 &&
         std::ranges::any_of(placings, is_of_other_processes) ==
             std::ranges::any_of(judged, is_of_other_processes);
}

std::vector<Placing> rank_contenders(const Contenders& contenders) {
  const Summary* const winner = best_of(contenders);
  std::vector<Placing> placings;
  for (const Summary* each : contenders) {
    const Estimate over_best = time_ratio(*each, *winner, contenders.size());
    const bool lost = judge(over_best) == Verdict::above || left_early(*each, *winner);
    using enum SettingVerdict;
    placings.push_back({each, each == winner ? best : lost ? slower : tied, over_best});
  }
  sort_by(placings,
          [](const Placing& each) { return std::pair(each.verdict, each.over_best.median); });
  return placings;
}

Contenders shown_slower(const std::vector<Placing>& placings) {
  Contenders slower;
  for (const Placing& each : placings) {
    if (each.is_judged() && each.verdict == SettingVerdict::slower) slower.push_back(each.summary);
  }
  return slower;
}

bool are_settled(const std::vector<Placing>& placings, double precision) {
  return std::ranges::all_of(placings, [&](const Placing& each) {
    return each.is_judged() &&
           (each.verdict == SettingVerdict::slower || is_within(each.over_best, precision));
  });
}

Contenders pointers_to(const std::vector<Summary>& summaries) {
  Contenders pointers;
  for (const Summary& each : summaries) pointers.push_back(&each);
  return pointers;
}

}  // namespace overlap
