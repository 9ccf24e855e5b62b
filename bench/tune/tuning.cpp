#include "bench/tune/tuning.hpp"

#include <tuple>

#include "bench/policies/step.hpp"
#include "bench/tune/race.hpp"
#include "harness/results/heading.hpp"

namespace overlap::inline tune {
namespace {

using Finalists = Contenders;

std::ptrdiff_t variables_set(const Variables& env) {
  return std::ranges::count_if(env, [](const auto& each) { return each.second.has_value(); });
}

Variables plainest_environment(const std::vector<Case>& candidates) {
  const std::vector<Variables> all = environments_of(candidates);
  return all.empty() ? Variables{} : std::ranges::min(all, {}, variables_set);
}

const Summary* baseline_among(const Finalists& finalists, PolicyKind policy, const Variables& env,
                              DataType dtype) {
  Case baseline = baseline_of(finalists.front()->item, policy);
  baseline.env = env;
  baseline.dtype = dtype;
  const auto found = std::ranges::find(finalists, baseline, &Summary::item);
  return found == finalists.end() ? nullptr : *found;
}

Estimate gain_over_baseline(const Summary& summary, const Finalists& finalists, PolicyKind policy,
                            const Variables& env, DataType dtype) {
  const Summary* const baseline = baseline_among(finalists, policy, env, dtype);
  // As in `run`: whether to overlap is one question, however many settings there are.
  const std::size_t contenders = policy == kSerial ? 2 : finalists.size();
  return baseline == nullptr ? Estimate{} : time_ratio(*baseline, summary, contenders);
}

Standing standing_of(const Placing& placing, const Finalists& finalists, const Tuning& tuning,
                     const ReportedRun& run) {
  const Summary* const summary = placing.summary;
  const double copy_us = std::fmax((*summary)[&Figures::copy_us].median, 0);
  std::vector<double> exposed;
  std::vector<double> efficiency;
  for (const Figures& round : summary->rounds) {
    // The step, less compute as long as it took beside the collectives, and the copies.
    exposed.push_back(round.overlap_us - round.compute_us - round.compute_lost_us - copy_us);
    efficiency.push_back(round.compute_us / round.overlap_us);
  }
  const PolicyKind own = summary->item.policy.kind;
  return {placing,
          gain_over_baseline(*summary, finalists, kSerial, summary->item.env, summary->item.dtype),
          gain_over_baseline(*summary, finalists, own == kSerial ? tuning.framework : own,
                             tuning.environment, tuning.dtype),
          estimate(exposed),
          estimate(efficiency),
          memory_of(summary->item, run)};
}

/// What the step has beyond compute alone is copies, contention, latency or the link; the largest
/// bounds it. The collectives' time in flight has three parts:
///   in_one              the same bytes in one all-reduce: the link
///   alone - in_one      what cutting them into buckets adds: latency
///   in_flight - alone   what running beside compute adds: contention
/// Only the share `exposed` of that time outlasts compute, and each part is taken to have the same
/// share in it. Contention also gets the time that compute itself lost.
Bound bound_of(const Standing& pick, const Summary* serial) {
  const Summary& summary = *pick.summary;
  constexpr double kNearlyAllCompute = 0.95;
  if (pick.efficiency.median >= kNearlyAllCompute) return Bound::compute;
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
       Bound::contention},
      {std::fmax(summary[&Figures::copy_us].median, 0), Bound::copies}};
  return std::ranges::max(shares).second;
}

/// A setting must earn its place, and another framework all the more: where something plainer is as
/// good, that is the advice. Then comes the first type of reduction, and then less memory.
std::size_t plainest_of_the_best(const Tuning& tuning) {
  const std::vector<Standing>& finalists = tuning.finalists;
  const PolicyKind framework = tuning.framework;
  // Other processes differ by more than any margin, so a variable must be shown to help.
  const Standing* lead = &finalists.front();
  for (const Standing& each : finalists) {
    if (each.verdict != SettingVerdict::slower &&
        variables_set(each.summary->item.env) < variables_set(lead->summary->item.env))
      lead = &each;
  }
  const PolicyKind winner = lead->summary->item.policy.kind;
  const auto plainness = [&](const Standing& each) {
    if (each.verdict == SettingVerdict::slower ||
        each.summary->item.env != lead->summary->item.env ||
        each.over_best.median > lead->over_best.median * (1 + kLeastChange))
      return -1;
    const Case& item = each.summary->item;
    const PolicyKind policy = item.policy.kind;
    const bool untouched = is_default(item) && item.dtype == tuning.dtype;
    if (policy == framework) return untouched ? 4 : 2;
    if (policy == kSerial && untouched && !shards_weights(framework)) return 3;
    return policy == winner && untouched ? 1 : 0;
  };
  const auto preference = [&](const Standing& each) {
    return std::tuple(plainness(each), each.summary->item.dtype == tuning.dtype,
                      -std::fmax(each.memory_bytes, 0));
  };
  return static_cast<std::size_t>(std::ranges::max_element(finalists, {}, preference) -
                                  finalists.begin());
}

/// It claims no more than was compared.
Advice advice_for(const Summary& pick, const Tuning& tuning,
                  const std::vector<Summary>& candidates) {
  const PolicyKind framework = tuning.framework;
  std::size_t measured = 0;
  bool any_overlaps = false;
  for (const Summary& each : candidates) {
    if (each.status != Status::ok) continue;
    ++measured;
    any_overlaps = any_overlaps || each.item.policy.kind != kSerial;
  }
  if (measured == 1) return Advice::none;
  if (!any_overlaps) return Advice::serial_only;
  const PolicyKind policy = pick.item.policy.kind;
  if (policy == kSerial) return Advice::do_not_overlap;
  if (policy == framework && tuning.is_untouched(pick.item)) return Advice::keep_default;
  if (pick.buckets == 1 && !(pick[&Figures::coverage].median > 0)) return Advice::do_not_overlap;
  return policy == framework ? Advice::change : Advice::other_framework;
}

}  // namespace

PolicyKind own_framework(const std::vector<Case>& candidates) {
  for (const Case& item : candidates) {
    if (item.policy.kind != kSerial) return item.policy.kind;
  }
  return kSerial;
}

double memory_of(const Case& item, const Model& model, int ranks, PolicyKind framework) {
  if (!shards_weights(item.policy.kind == kSerial ? framework : item.policy.kind)) return kNone;
  return plan_step(model, item.policy, job_of(item, ranks, framework), {}).memory_bytes;
}

double memory_of(const Case& item, const ReportedRun& run) {
  return memory_of(item, run.manifest.model, facts_of(run.manifest).ranks,
                   own_framework(run.manifest.cases));
}

bool covers_forward(const Manifest& manifest) {
  return has_forward(manifest.model) ||
         std::ranges::any_of(manifest.cases, needs_forward, &Case::policy);
}

std::optional<Tuning> judge_candidates(const ReportedRun& run) {
  const std::vector<Summary>& candidates = run.summaries;
  Finalists finalists;
  for (const Summary& each : candidates) {
    if (each.status == Status::ok && (each.stage == Stage::final || each.stage == Stage::partial) &&
        !each.rounds.empty())
      finalists.push_back(&each);
  }
  if (finalists.empty()) return std::nullopt;
  const PolicyKind framework = own_framework(run.manifest.cases);
  Tuning tuning{
      .framework = framework,
      .environment = plainest_environment(run.manifest.cases),
      .dtype = (run.manifest.cases.empty() ? finalists.front()->item : run.manifest.cases.front())
                   .dtype};
  for (const Placing& each : rank_contenders(finalists))
    tuning.finalists.push_back(standing_of(each, finalists, tuning, run));
  tuning.pick = plainest_of_the_best(tuning);
  const Standing& pick = tuning.picked();
  tuning.advice = advice_for(*pick.summary, tuning, candidates);
  tuning.gain_over_own_default =
      gain_over_baseline(*pick.summary, finalists, framework, tuning.environment, tuning.dtype);

  // Where overlap loses, what matters is what bounds the best attempt at it.
  const auto attempt = std::ranges::find_if(tuning.finalists, [](const Standing& each) {
    return (*each.summary)[&Figures::coverage].median > 0;
  });
  const bool lost = tuning.advice == Advice::do_not_overlap && attempt != tuning.finalists.end();
  tuning.bound = bound_of(
      lost ? *attempt : pick,
      baseline_among(finalists, kSerial, pick.summary->item.env, pick.summary->item.dtype));
  return tuning;
}

PolicySpec policy_to_set(const Tuning& tuning, const Model& model) {
  const PolicySpec& pick = tuning.picked().summary->item.policy;
  const PolicyKind own = tuning.framework;
  if (tuning.advice != Advice::do_not_overlap || (pick.kind == own && own != kSerial)) return pick;
  return without_overlap(own, model);
}

}  // namespace overlap::inline tune
