#include "harness/analysis/tuning.hpp"

#include "harness/analysis/race.hpp"

namespace overlap {
namespace {

using Finalists = std::vector<const Summary*>;

const Summary* baseline_among(const Finalists& finalists, PolicyKind policy) {
  const auto found =
      std::ranges::find(finalists, baseline_of(finalists.front()->item, policy), &Summary::item);
  return found == finalists.end() ? nullptr : *found;
}

Estimate step_ratio(const Summary* over, const Summary* under) {
  return over == nullptr || under == nullptr ? Estimate{}
                                             : paired_ratio(*over, *under, &Figures::overlap_us);
}

/// The fastest of those that lasted longest: one that left early had been shown to be slower.
const Summary* best_of(Finalists finalists) {
  const std::size_t rounds = std::ranges::max(finalists, {}, [](const Summary* each) {
                               return each->rounds.size();
                             })->rounds.size();
  std::erase_if(finalists, [&](const Summary* each) { return each->rounds.size() < rounds; });
  StepTimes times;
  for (const Summary* each : finalists)
    times.push_back(values_of(each->rounds, &Figures::overlap_us));
  return finalists[leader_of(times)];
}

Standing standing_of(const Summary* summary, const Summary* best, const Finalists& finalists,
                     PolicyKind framework) {
  std::vector<double> exposed;
  std::vector<double> efficiency;
  for (const Figures& round : summary->rounds) {
    exposed.push_back(round.overlap_us - round.compute_us - round.compute_lost_us);
    efficiency.push_back(round.compute_us / round.overlap_us);
  }
  const PolicyKind own = summary->item.policy.kind;
  const Estimate over_best = step_ratio(summary, best);
  const bool lost =
      judge(over_best) == Verdict::above || summary->rounds.size() < best->rounds.size();
  return {
      summary,
      summary == best ? Place::best
      : lost          ? Place::slower
                      : Place::tied,
      over_best,
      step_ratio(baseline_among(finalists, PolicyKind::serial), summary),
      step_ratio(baseline_among(finalists, own == PolicyKind::serial ? framework : own), summary),
      estimate(exposed),
      estimate(efficiency)};
}

/// What the step has beyond compute alone is contention, latency or the link; the largest bounds
/// it.
Bound bound_of(const Standing& pick, const Summary* serial) {
  const Summary& summary = *pick.summary;
  if (pick.efficiency.median >= 0.95) return Bound::compute;
  const double alone_us = summary[&Figures::comm_us].median;
  const double in_flight_us = std::fmax(alone_us, summary[&Figures::own_in_flight_us].median);
  const double in_one_us =
      std::fmin(alone_us, serial == nullptr ? kNone : (*serial)[&Figures::comm_us].median);
  const double exposed = std::max(0.0, pick.exposed_us.median) / in_flight_us;
  const bool overlaps = summary[&Figures::coverage].median > 0;
  const std::pair<double, Bound> shares[] = {
      {exposed * in_one_us, Bound::link},
      {exposed * (alone_us - in_one_us), Bound::latency},
      {overlaps ? summary[&Figures::compute_lost_us].median + exposed * (in_flight_us - alone_us)
                : 0,
       Bound::contention}};
  return std::ranges::max(shares).second;
}

}  // namespace

std::optional<Tuning> judge_candidates(const std::vector<Summary>& candidates) {
  Finalists finalists;
  for (const Summary& each : candidates) {
    if (each.status == Status::ok && each.stage == Stage::final && !each.rounds.empty())
      finalists.push_back(&each);
  }
  if (finalists.empty()) return std::nullopt;
  const PolicyKind framework =
      candidates[std::min<std::size_t>(1, candidates.size() - 1)].item.policy.kind;
  const Summary* const best = best_of(finalists);
  Tuning tuning;
  for (const Summary* each : finalists)
    tuning.finalists.push_back(standing_of(each, best, finalists, framework));
  std::ranges::sort(tuning.finalists, {}, [](const Standing& each) {
    return std::tuple(each.place, each.over_best.median, each.summary);
  });

  // A setting must earn its place: where the default or serial is as good, that is the advice.
  for (const PolicyKind policy : {framework, best->item.policy.kind, PolicyKind::serial}) {
    const auto plain =
        std::ranges::find(tuning.finalists, baseline_among(finalists, policy), &Standing::summary);
    if (plain == tuning.finalists.end() || plain->place == Place::slower ||
        plain->over_best.median > 1.02)
      continue;
    tuning.pick = static_cast<std::size_t>(plain - tuning.finalists.begin());
    tuning.advice = Advice::keep_default;
    break;
  }
  const Standing& pick = tuning.finalists[tuning.pick];
  const bool one_late_bucket =
      pick.summary->buckets == 1 && !((*pick.summary)[&Figures::coverage].median > 0);
  if (pick.summary->item.policy.kind == PolicyKind::serial ||
      (tuning.advice == Advice::change && one_late_bucket)) {
    tuning.advice = Advice::do_not_overlap;
  }
  // Where overlap loses, what matters is what bounds the best attempt at it.
  const auto attempt = std::ranges::find_if(tuning.finalists, [](const Standing& each) {
    return (*each.summary)[&Figures::coverage].median > 0;
  });
  const bool lost = tuning.advice == Advice::do_not_overlap && attempt != tuning.finalists.end();
  tuning.bound = bound_of(lost ? *attempt : pick, baseline_among(finalists, PolicyKind::serial));
  return tuning;
}

}  // namespace overlap
