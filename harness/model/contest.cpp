#include "harness/model/contest.hpp"

#include <algorithm>
#include <tuple>
#include "harness/base/group_by.hpp"
#include "harness/model/ignored_settings.hpp"

namespace overlap::inline model {
namespace {

/// Without a collective, size is the length of a load's pulses. Without a link, nothing shows what
/// a setting costs the collective.
bool can_be_chosen(const Axis& axis, const Summary& summary) {
  if (axis.role == AxisRole::work) return false;
  if (summary.was_measured_apart() && axis.name != "size") return false;
  if (axis.scope == AxisScope::kernel) return true;
  if (summary.has(Flag::loopback)) return false;
  return summary.item.has_collective() || axis.scope == AxisScope::process;
}

auto work_of(const Summary* summary) {
  return std::tuple(
      name_on(summary->item, [&](const Axis& axis) { return !can_be_chosen(axis, *summary); }),
      summary->calls, summary->repeats, summary->was_measured_apart());
}

const Summary* pick_of(const Contest& contest) {
  const Summary& best = contest.best();
  // Alone, a collective's time is what a host this fast gets, as it is in nccl-tests.
  if (best.has(Flag::shared_gpu) || (best.is_host_limited() && best.item.has_compute()))
    return nullptr;
  std::vector<Placing> judged = contest.placings;
  std::erase_if(judged, [](const Placing& each) { return !each.is_judged(); });
  const auto is_of_other_processes = [&](const Placing& each) {
    return each.summary->item.env != best.item.env;
  };
  if (judged.size() < 2 || std::ranges::any_of(contest.placings, is_of_other_processes) !=
                               std::ranges::any_of(judged, is_of_other_processes))
    return nullptr;
  const auto merit = [&](const Placing& each) {
    return std::pair(each.verdict == SettingVerdict::slower, contest.changes_in(*each.summary));
  };
  const Placing pick = std::ranges::min(judged, {}, merit);
  // A plainer one that had too few launches may be as good.
  if (merit(std::ranges::min(contest.placings, {}, merit)) < merit(pick)) return nullptr;
  // A setting that did nothing can have won by chance alone.
  const auto plainer = std::ranges::find(
      contest.contenders, in_effect(*pick.summary, contest.contenders), &Summary::item);
  return plainer == contest.contenders.end() ? pick.summary : *plainer;
}

}  // namespace

std::size_t Contest::changes_in(const Summary& summary) const {
  return static_cast<std::size_t>(std::ranges::count_if(factors, [&](const Factor& factor) {
    return !factor.is("size") && !factor.is_default_in(summary.item);
  }));
}

std::vector<Contest> contests_in(const std::vector<Summary>& summaries) {
  Contenders measured;
  for (const Summary& each : summaries) {
    if (each.status == Status::ok && !each.rounds.empty() && !each.item.replays())
      measured.push_back(&each);
  }
  std::vector<Contest> contests;
  for (const Contenders& rivals : group_by(measured, work_of)) {
    Contest& contest =
        contests.emplace_back(Contest{rivals, varied_factors(rivals), rank_contenders(rivals)});
    contest.pick = pick_of(contest);
  }
  return contests;
}

Contenders clear_losers(const Contest& contest) {
  constexpr std::size_t kSmallContest = 6;  // too few rounds to save, for the precision it costs
  constexpr double kClearLoss = 1.05;
  Contenders losers;
  if (contest.contenders.size() <= kSmallContest || contest.pick == nullptr) return losers;
  const bool sizes_alone = contest.factors.size() == 1 && contest.factors[0].is("size");
  for (const Placing& each : contest.placings) {
    const bool is_baseline = !sizes_alone && contest.changes_in(*each.summary) == 0 &&
                             each.summary->item.size == contest.pick->item.size;
    if (each.is_judged() && each.over_best.lo > kClearLoss && !is_baseline)
      losers.push_back(each.summary);
  }
  return losers;
}

}  // namespace overlap::inline model
