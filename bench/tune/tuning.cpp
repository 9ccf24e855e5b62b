#include "bench/tune/tuning.hpp"

#include "bench/tune/candidates.hpp"
#include "harness/contest/contest.hpp"

namespace overlap {
namespace {

using Finalists = Contenders;

Tuning defaults_of(const Manifest& manifest, const Case& first) {
  Tuning tuning{.framework = own_framework(manifest.cases),
                .variables = varied_factors(manifest.cases, facts_of(manifest).shell),
                .dtype = first.dtype,
                .replicas = own_replicas(manifest.cases)};
  std::erase_if(tuning.variables, [](const Factor& each) { return !each.is("env"); });
  const auto unchanged = std::ranges::find_if(
      manifest.cases, [&](const Case& item) { return changed_in(tuning.variables, item).empty(); });
  const bool was_tried = unchanged != manifest.cases.end();
  Case usual = baseline_of(first, tuning.framework);
  usual.scheme.replicas = tuning.replicas;
  usual.env = tuning.environment =
      was_tried ? unchanged->env : with_defaults_for(tuning.variables, first).env;
  // Only --max-memory takes the default out of the candidates.
  const bool was_left_out = was_tried && holds_a_share_of_weights(tuning.framework) &&
                            std::ranges::count(manifest.cases, usual) == 0;
  tuning.default_fits =
      !was_left_out && (manifest.device_bytes == 0 ||
                        peak_of(usual, manifest.model, job_in(usual, manifest), manifest.method) <=
                            static_cast<double>(manifest.device_bytes));
  return tuning;
}

const Summary* baseline_among(const Finalists& finalists, const Tuning& tuning, SchemeKind policy,
                              const Variables& env, DataType dtype) {
  Case baseline = baseline_of(finalists.front()->item, policy);
  baseline.env = env;
  baseline.dtype = dtype;
  baseline.scheme.replicas = tuning.replicas_under(policy);
  const auto found = std::ranges::find(finalists, baseline, &Summary::item);
  return found == finalists.end() ? nullptr : *found;
}

Estimate gain_over_default(const Summary& summary, const Finalists& finalists, SchemeKind policy,
                           const Tuning& tuning) {
  const Summary* const usual =
      baseline_among(finalists, tuning, policy, tuning.environment, tuning.dtype);
  return usual == nullptr ? Estimate{} : time_ratio(*usual, summary, finalists.size());
}

/// Over the fastest, since a variable that throttles the collectives slows its own serial step too.
Estimate gain_over_serial(const Summary& summary, Finalists serials) {
  std::erase_if(serials, [&](const Summary* each) {
    return each->item != baseline_of(each->item, kSerial) || each->item.dtype != summary.item.dtype;
  });
  if (serials.empty()) return {};
  const Summary* const fastest = std::ranges::min(
      serials, {}, [](const Summary* each) { return median(sustained_times(*each)); });
  // As in `run`: whether to overlap is one question, however many settings there are.
  return time_ratio(*fastest, summary, 2);
}

Finalist standing_of(const Placing& placing, const Finalists& finalists, const Tuning& tuning,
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
  const SchemeKind own = summary->item.scheme.kind;
  const Job job = job_in(summary->item, run.manifest);
  return {placing,
          gain_over_serial(*summary, finalists),
          gain_over_default(*summary, finalists, own == kSerial ? tuning.framework : own, tuning),
          estimate(exposed),
          estimate(efficiency),
          memory_of(summary->item, run.manifest.model, job),
          peak_of(summary->item, run.manifest.model, job, run.manifest.method)};
}

/// What the step has beyond compute alone is copies, contention, latency or the link; the largest
/// bounds it. The collectives' time in flight has three parts:
///   in_one              the same bytes in one all-reduce: the link
///   alone - in_one      what cutting them into buckets adds: latency
///   in_flight - alone   what running beside compute adds: contention
/// Only the share `exposed` of that time outlasts compute, and each part is taken to have the same
/// share in it. Contention also gets the time that compute itself lost.
Bound bound_of(const Finalist& pick, const Summary* serial) {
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

/// Other processes differ by more than any margin, so a variable must be shown to help.
const Finalist* with_fewest_variables(const Tuning& tuning) {
  const auto changes = [&](const Finalist& each) {
    return changed_in(tuning.variables, each.summary->item).size();
  };
  const Finalist* lead = &tuning.finalists.front();
  for (const Finalist& each : tuning.finalists) {
    if (each.verdict != SettingVerdict::slower && changes(each) < changes(*lead)) lead = &each;
  }
  return lead;
}

/// From the user's own default, 0, to a tuned setting of another framework.
int distance_of(const Case& item, const Tuning& tuning, SchemeKind winner) {
  const SchemeKind policy = item.scheme.kind;
  const bool untouched = is_default(item) && item.dtype == tuning.dtype &&
                         item.scheme.replicas == tuning.replicas_under(policy);
  if (policy == tuning.framework) return untouched ? 0 : 2;
  if (policy == kSerial && untouched && !holds_a_share_of_weights(tuning.framework)) return 1;
  return policy == winner && untouched ? 3 : 4;
}

/// Whether it limits NCCL, though a finalist without a limit is as fast.
bool limits_in_vain(const Finalist& limited, const Tuning& tuning) {
  return limited.summary->item.limits_ctas() &&
         std::ranges::any_of(tuning.finalists, [&](const Finalist& each) {
           return !each.summary->item.limits_ctas() &&
                  each.over_best.median <= (1 + kLeastGainOfALimit) * limited.over_best.median;
         });
}

/// A setting must earn its place, and a variable or another framework all the more. Then comes the
/// first type of reduction, no needless limit on NCCL, less memory, and of a split
/// model's many settings, the fewest.
Preferences preferences_of(const Tuning& tuning, const Finalists& finalists) {
  const Case& lead = with_fewest_variables(tuning)->summary->item;
  const Summary* const usual =
      baseline_among(finalists, tuning, tuning.framework, tuning.environment, tuning.dtype);
  const auto effort = [&tuning, &lead](const Summary& each) {
    const Case& item = each.item;
    const Finalist& standing = *std::ranges::find(tuning.finalists, &each, &Finalist::summary);
    return std::vector{
        item.env == lead.env ? 0.0 : 1.0,
        static_cast<double>(distance_of(item, tuning, lead.scheme.kind)),
        item.dtype == tuning.dtype ? 0.0 : 1.0,
        limits_in_vain(standing, tuning) ? 1.0 : 0.0,
        std::fmax(standing.memory_bytes, 0),
        item.parallelism.splits_model() ? static_cast<double>(changed_settings(each).size()) : 0};
  };
  return {tuning.variables, [usual](const Summary&) { return usual; }, effort, kLeastChange,
          tuning.default_fits};
}

/// It claims no more than was compared.
Advice advice_for(const Summary& pick, const Tuning& tuning,
                  const std::vector<Summary>& candidates) {
  const SchemeKind framework = tuning.framework;
  const bool any_overlaps = std::ranges::any_of(candidates, [](const Summary& each) {
    return each.status == Status::ok && each.item.scheme.kind != kSerial;
  });
  if (!any_overlaps) return Advice::serial_only;
  const SchemeKind policy = pick.item.scheme.kind;
  if (policy == kSerial) return Advice::do_not_overlap;
  if (policy == framework && tuning.is_untouched(pick.item)) return Advice::keep_default;
  if (pick.buckets == 1 && !(pick[&Figures::coverage].median > 0)) return Advice::do_not_overlap;
  return policy == framework ? Advice::change : Advice::other_framework;
}

}  // namespace

const Summary* Tuning::by_default() const {
  const auto found = std::ranges::find_if(finalists, [&](const Finalist& each) {
    return each.summary->item.scheme.kind == framework && is_untouched(each.summary->item);
  });
  return found == finalists.end() ? nullptr : found->summary;
}

Job job_in(const Case& item, const Manifest& manifest) {
  return job_of(item, static_cast<int>(manifest.machine.size()), own_framework(manifest.cases));
}

bool covers_forward(const Manifest& manifest) {
  return has_forward(manifest.model) || std::ranges::any_of(manifest.cases, needs_forward);
}

std::optional<Tuning> judge_candidates(const ReportedRun& run) {
  const std::vector<Summary>& candidates = run.summaries;
  Finalists finalists;
  for (const Summary& each : candidates) {
    if (each.status == Status::ok && (each.stage == Stage::final || each.stage == Stage::partial) &&
        !each.rounds.empty())
      finalists.push_back(&each);
  }
  const auto is_of_a_loop = [](const Summary* each) { return !can_be_set(each->item.scheme); };
  Finalists loops;
  std::ranges::copy_if(finalists, std::back_inserter(loops), is_of_a_loop);
  std::erase_if(finalists, is_of_a_loop);
  if (finalists.empty()) return std::nullopt;
  const std::vector<Case>& cases = run.manifest.cases;
  Tuning tuning =
      defaults_of(run.manifest, cases.empty() ? finalists.front()->item : cases.front());
  tuning.loops = loops;
  tuning.untried =
      static_cast<std::size_t>(std::ranges::count(candidates, kHadNoTurn, &Summary::reason));
  tuning.tried_a_setting =
      tuning.untried == 0 || std::ranges::any_of(candidates, [](const Summary& each) {
        return each.status == Status::ok && !is_default(each.item) && can_be_set(each.item.scheme);
      });
  const std::vector<Placing> placings = rank_contenders(finalists);
  for (const Placing& each : placings)
    tuning.finalists.push_back(standing_of(each, finalists, tuning, run));
  const Pick picked = pick_among(placings, preferences_of(tuning, finalists));
  if (picked.summary != nullptr) {
    tuning.favourite = static_cast<std::size_t>(
        std::ranges::find(placings, picked.summary, &Placing::summary) - placings.begin());
  }
  const Finalist& pick = tuning.chosen();
  tuning.gain_over_own_default =
      gain_over_default(*pick.summary, finalists, tuning.framework, tuning);
  const bool is_decided = picked.has_verdict && tuning.tried_a_setting &&
                          (!tuning.default_fits || applies(tuning.gain_over_own_default.lo));
  tuning.advice = is_decided ? advice_for(*pick.summary, tuning, candidates) : Advice::none;

  // Where overlap loses, what matters is what bounds the best attempt at it.
  const auto attempt = std::ranges::find_if(tuning.finalists, [](const Finalist& each) {
    return (*each.summary)[&Figures::coverage].median > 0;
  });
  const bool lost = tuning.advice == Advice::do_not_overlap && attempt != tuning.finalists.end();
  tuning.bound = bound_of(
      lost ? *attempt : pick,
      baseline_among(finalists, tuning, kSerial, pick.summary->item.env, pick.summary->item.dtype));
  return tuning;
}

SchemeSpec policy_to_set(const Tuning& tuning, const Model& model) {
  const SchemeSpec& pick = tuning.chosen().summary->item.scheme;
  const SchemeKind own = tuning.framework;
  if (tuning.advice != Advice::do_not_overlap || (pick.kind == own && own != kSerial)) return pick;
  return without_overlap(own, pick.replicas, model);
}

}  // namespace overlap
