#include "harness/contest/contest.hpp"

#include <algorithm>
#include <tuple>
#include "harness/base/group_by.hpp"
#include "harness/base/sort_by.hpp"
#include "harness/contest/ignored_settings.hpp"

namespace overlap {
namespace {

/// Without a collective, size is the length of a load's bursts. Without a link, nothing shows what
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

Contenders with_fastest_serial(const Contenders& contenders) {
  const Summary* const fastest = std::ranges::min(contenders, {}, [](const Summary* each) {
    return (*each)[&Figures::serial_us].median *
           each->sustained_slowdown(&Figures::serial_us).median;
  });
  Contenders alike = {fastest};
  const std::string series = series_name(fastest->item);
  std::ranges::copy_if(contenders, std::back_inserter(alike),
                       [&](const Summary* each) { return series_name(each->item) == series; });
  return alike;
}

/// A variable that the back end does not read can have won by chance alone.
bool changes_unread_variable(const Contest& contest, const Summary& summary) {
  return std::ranges::any_of(contest.factors, [&](const Factor& each) {
    return each.is("env") && each.is_changed_in(summary.item) &&
           !why_unread(each.variable, summary.on_gpu ? BackendKind::cuda : BackendKind::host)
                .empty();
  });
}

/// Doing nothing needs no proof, and a change does.
bool may_be_advised(const Contest& contest, const Summary& summary) {
  const Summary* const usual = contest.default_for(summary);
  return usual == &summary || (usual != nullptr && !changes_unread_variable(contest, summary) &&
                               judge(contest.ratio(*usual, summary)) == Verdict::above);
}

const Summary* favourite_of(const Contest& contest) {
  const Summary& best = contest.best();
  // Alone, a collective's time is what a host this fast gets, as it is in nccl-tests.
  if (!has_verdict(contest.placings) || (best.is_host_limited() && best.item.has_compute()))
    return nullptr;
  std::vector<Placing> by_merit = contest.placings;
  sort_by(by_merit, [&](const Placing& each) {
    const bool is_slower = each.verdict == SettingVerdict::slower;
    return std::tuple(is_slower, is_slower ? 0 : contest.changes_in(*each.summary),
                      !each.is_judged());
  });
  const auto first = std::ranges::find_if(
      by_merit, [&](const Placing& each) { return may_be_advised(contest, *each.summary); });
  // One that had too few launches may be as good as any after it.
  if (first == by_merit.end() || !first->is_judged()) return nullptr;
  // A setting that did nothing can have won by chance alone.
  const auto plainer = std::ranges::find(
      contest.contenders, in_effect(*first->summary, contest.contenders), &Summary::item);
  if (plainer == contest.contenders.end()) return first->summary;
  return may_be_advised(contest, **plainer) ? *plainer : contest.default_for(**plainer);
}

/// Where overlap only ties with serial, a setting can still mend a job that overlaps already, but
/// no size is worth choosing.
bool advises_against_overlap(const Contest& contest, const Summary& favourite) {
  const Verdict overlap = contest.overlap_verdict(favourite);
  return overlap == Verdict::below ||
         (overlap == Verdict::tied &&
          std::ranges::none_of(contest.factors, std::mem_fn(&Factor::is_setting)));
}

}  // namespace

Contest::Contest(Contenders rivals, Factors varied)
    : contenders(std::move(rivals)),
      factors(std::move(varied)),
      placings(rank_contenders(contenders)),
      serials_(with_fastest_serial(contenders)) {
  favourite = favourite_of(*this);
  if (favourite != nullptr && !advises_against_overlap(*this, *favourite)) pick = favourite;
}

std::size_t Contest::changes_in(const Summary& summary) const {
  return static_cast<std::size_t>(std::ranges::count_if(
      factors, [&](const Factor& factor) { return factor.is_changed_in(summary.item); }));
}

const Summary* Contest::default_for(const Summary& summary) const {
  if (changes_in(summary) == 0) return &summary;
  const Bytes size = with_defaults_for(factors, summary.item).size;
  const auto found = std::ranges::find_if(contenders, [&](const Summary* each) {
    return each->item.size == size && changes_in(*each) == 0;
  });
  return found == contenders.end() ? nullptr : *found;
}

Estimate Contest::gain_over_serial(const Summary& summary) const {
  const Case& item = summary.item;
  if (!item.has_compute() || !item.has_collective() || item.has_load() ||
      summary.has(Flag::loopback))
    return {};
  // The serial run is the same at every size, and the nearest in time is that of the case's own.
  const auto same_size =
      std::ranges::find(serials_, item.size, [](const Summary* each) { return each->item.size; });
  return time_ratio(same_size == serials_.end() ? fastest_serial() : **same_size, summary, 2,
                    &Figures::serial_us);
}

Verdict Contest::overlap_verdict(const Summary& summary) const {
  return summary.verdict(gain_over_serial(summary), &Figures::speedup);
}

std::vector<Contest> contests_in(const std::vector<Summary>& summaries) {
  Contenders measured;
  for (const Summary& each : summaries) {
    if (each.status == Status::ok && !each.rounds.empty() && !each.item.replays())
      measured.push_back(&each);
  }
  std::vector<Contest> contests;
  for (const Contenders& rivals : group_by(measured, work_of))
    contests.emplace_back(rivals, varied_factors(rivals));
  return contests;
}

Contenders clear_losers(const Contest& contest) {
  constexpr std::size_t kSmallContest = 6;  // too few rounds to save, for the precision it costs
  constexpr double kClearLoss = 1.05;
  Contenders losers;
  if (contest.contenders.size() <= kSmallContest || contest.favourite == nullptr) return losers;
  const bool sizes_alone = contest.factors.size() == 1 && contest.factors[0].is("size");
  for (const Placing& each : contest.placings) {
    const bool is_baseline = !sizes_alone && contest.changes_in(*each.summary) == 0 &&
                             each.summary->item.size == contest.favourite->item.size;
    if (each.is_judged() && each.over_best.lo > kClearLoss && !is_baseline)
      losers.push_back(each.summary);
  }
  return losers;
}

}  // namespace overlap
