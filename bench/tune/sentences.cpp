#include "bench/tune/sentences.hpp"

#include <fmt/format.h>

#include "bench/advice/sentences.hpp"
#include "bench/policies/frameworks.hpp"
#include "bench/policies/step.hpp"
#include "bench/tune/candidates.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/statistics.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {
namespace {

std::string against(const Estimate& gain, std::string_view rival) {
  if (gain.count == 0) return "";
  const std::string figure = format_times(gain);
  if (judge(gain) == Verdict::above) return fmt::format("It is {} as fast as {}.", figure, rival);
  if (judge(gain) == Verdict::tied) return fmt::format("It ties with {}: {}.", rival, figure);
  return fmt::format("Against {} it is inconclusive: {}.", rival, figure);
}

bool is_serial(const Finalist& each) { return each.summary->item.scheme.kind == kSerial; }

std::string against_default(const Finalist& pick, const Tuning& tuning) {
  const Case& item = pick.summary->item;
  const SchemeKind policy = is_serial(pick) ? tuning.framework : item.scheme.kind;
  if (item.scheme.kind == policy && tuning.is_untouched(item)) return "";
  if (has_own_settings(item)) return against(pick.gain_over_default, "your current setting");
  return against(pick.gain_over_default,
                 policy == tuning.framework ? "the default" : "the default of " + name_of(policy));
}

std::string why_no_verdict(const Tuning& tuning, const ReportedRun& run) {
  const Summary& best = *tuning.finalists.front().summary;
  const std::string setting = setting_text(best.item, run.manifest);
  if (!tuning.tried_a_setting) return "No verdict: no setting but the default was tried.";
  if (std::ranges::count(run.summaries, Status::ok, &Summary::status) == 1 && tuning.default_fits) {
    return fmt::format("Nothing was compared: {} is the only candidate that was measured.",
                       setting);
  }
  return fmt::format(
      "No verdict: {}. So far, {} does best.",
      std::ssize(best.rounds) < kLeastRounds
          ? fmt::format("that needs 10 rounds, and there were {}", best.rounds.size())
      : tuning.default_fits && tuning.gain_over_own_default.count == 0
          ? "the default was not measured"
          : "that needs 4 launches of each value",
      setting);
}

Conclusion what_to_change(const Tuning& tuning, const std::string& setting) {
  const Finalist& pick = tuning.chosen();
  const std::string best =
      fmt::format("Best setting{}: {}.", tuning.default_fits ? "" : " that fits", setting);
  if (judge(pick.gain_over_default) != Verdict::above ||
      pick.summary->item.scheme.kind != tuning.framework)
    return {best, Tone::act, {against_default(pick, tuning)}};
  return {
      fmt::format("Change your settings: a step is then {} as fast as with {}.",
                  format_times(pick.gain_over_default),
                  has_own_settings(pick.summary->item) ? "your current settings" : "the default"),
      Tone::act,
      {best}};
}

Conclusion decision_on(const Tuning& tuning, const ReportedRun& run) {
  if (tuning.advice == Advice::none) return {why_no_verdict(tuning, run)};
  const Finalist& pick = tuning.chosen();
  const std::string setting = setting_text(pick.summary->item, run.manifest);
  if (tuning.advice == Advice::do_not_overlap) {
    const std::string serial =
        framework_of(tuning.framework).is_trainer
            ? "gathering all the blocks at once, and reducing them at once"
        : shards_weights(tuning.framework) ? "one all-gather before the forward pass and one "
                                             "reduce-scatter after the backward pass"
        : partitions_weights(tuning.framework)
            ? "no prefetching, and one reduce-scatter after the backward pass"
        : framework_of(tuning.framework).gathers == Gathers::each_bucket
            ? "one reduce-scatter after the backward pass"
            : "one all-reduce after the backward pass";
    return {
        "Do not overlap: nothing beat " + serial + ".", Tone::act, {against_default(pick, tuning)}};
  }
  if (tuning.advice == Advice::serial_only) {
    return {
        fmt::format("No policy that overlaps was compared. Of the others, choose: {}.", setting),
        Tone::unsure,
        {against_default(pick, tuning)}};
  }
  if (tuning.advice == Advice::other_framework) {
    const std::string own = name_of(tuning.framework);
    return {fmt::format("Fastest: {}.", setting),
            Tone::act,
            {fmt::format("That is no setting of {}; to choose among those, give --policy {} alone.",
                         own, own),
             against(tuning.gain_over_own_default, "the default of " + own),
             against_default(pick, tuning)}};
  }
  if (tuning.advice == Advice::change) return what_to_change(tuning, setting);
  if (has_own_settings(pick.summary->item)) {
    return {fmt::format("No setting is measurably better than yours. Keep it: {}.", setting),
            Tone::fine};
  }
  const bool all_alike =
      std::ranges::count(tuning.finalists, SettingVerdict::slower, &Finalist::verdict) == 0 &&
      std::ranges::count(run.summaries, Stage::dropped, &Summary::stage) == 0;
  return {fmt::format("Keep the default of {}: no setting is measurably better{}.",
                      name_of(pick.summary->item.scheme.kind), all_alike ? " than another" : ""),
          Tone::fine};
}

std::string untried_sentence(const Tuning& tuning) {
  if (tuning.untried == 0) return "";
  return fmt::format("The budget did not reach {}, so a larger --budget may find a better one.",
                     counted(tuning.untried, "setting"));
}

bool is_too_large(const Summary& each) {
  return each.item.scheme.kind != kSerial && each.reason.ends_with(kLacksMemory);
}

std::string too_large_sentence(const Tuning& tuning, const ReportedRun& run) {
  if (std::ranges::none_of(run.summaries, is_too_large)) return "";
  const Case& pick = tuning.chosen().summary->item;
  const bool needs_its_sync = pick.scheme.sync == Sync::each &&
                              std::ranges::any_of(run.summaries, [&](const Summary& each) {
                                Case synced = each.item;
                                synced.scheme.sync = Sync::each;
                                return synced == pick && is_too_large(each);
                              });
  return needs_its_sync ? "Sync each sends more, but without it the rest would not fit in memory."
                        : "Settings that need more memory than the GPUs can spare were left out.";
}

std::string ways_to_fit(const Manifest& manifest) {
  if (!has_activations(manifest.model)) return "Try more GPUs, with a sharded policy.";
  if (manifest.checkpointing) return "Try more GPUs, or a smaller --batch or --seq.";
  return "Try more GPUs, a smaller --batch or --seq, or --checkpointing on.";
}

/// Each value of the env axis, by its best finalist.
std::string variables_sentence(const Tuning& tuning) {
  if (tuning.variables.empty() || tuning.advice == Advice::none) return "";
  std::vector<std::string> slower;
  for (const auto& sharing :
       group_by(tuning.finalists, [](const Finalist& each) { return each.summary->item.env; })) {
    const Finalist& lead = sharing.front();
    if (lead.verdict == SettingVerdict::slower)
      slower.push_back(format_variables(lead.summary->item.env));
  }
  return slower.empty()
             ? "No value of the variables was shown to be slower than another."
             : fmt::format("Even at its best, it is slower with {}.", one_of_text(slower));
}

std::string bound_sentence(const Tuning& tuning, bool tried_all) {
  // Without an attempt at overlap, the link would be blamed for what overlap might hide.
  if (tuning.advice == Advice::none || tuning.advice == Advice::serial_only) return "";
  const std::string limit = tuning.advice == Advice::do_not_overlap
                                ? "An overlapped step is limited by "
                                : "The step is limited by ";
  switch (tuning.bound) {
    case Bound::compute: return limit + "compute: no other setting or link could gain 5%.";
    case Bound::link:
      return limit + (tried_all ? "the link: only fewer bytes or a faster link would gain more."
                                : "the link.");
    case Bound::latency: return limit + "latency: the collectives are too many for their bytes.";
    case Bound::copies:
      return limit +
             "the framework's copies into and out of its buffers: a faster link would gain little.";
    case Bound::contention: break;
  }
  return limit + "compute and collectives slowing each other; overlap-bench explain says why.";
}

std::string memory_sentence(const Finalist& pick, const Model& model) {
  if (!applies(pick.memory_bytes)) return "";
  return fmt::format(
      "Each rank holds {} of weights, gradients and buffers, or {} with {}the optimizer's state.",
      format_memory(pick.memory_bytes), format_memory(pick.peak_bytes),
      has_activations(model) ? "activations and " : "");
}

std::string copies_sentence(const Summary& summary) {
  const double copy_us = summary[&Figures::copy_us].median;
  return copy_us > 0
             ? fmt::format("The framework spends {} copying tensors into and out of its messages.",
                           format_time(copy_us))
             : "";
}

std::string loop_sentence(const Tuning& tuning, const Manifest& manifest) {
  if (tuning.loops.empty() || tuning.advice == Advice::none) return "";
  const auto gain_of = [&](const Summary* loop) {
    return time_ratio(*tuning.chosen().summary, *loop, tuning.loops.size() + 1);
  };
  const Summary* const best =
      std::ranges::max(tuning.loops, {}, [&](const Summary* loop) { return gain_of(loop).median; });
  const Case& item = best->item;
  Case beyond = item;
  beyond.scheme.replicas = 1;
  const std::string text = setting_text(beyond, manifest);
  const std::string loop = fmt::format(
      "{} hand-written loop with {}, which the Trainer cannot set,",
      item.scheme.replicas > 1 ? fmt::format("On {} replicas, a", item.scheme.replicas) : "A",
      text.substr(text.find(", ") + 2));
  if (judge(gain_of(best)) != Verdict::above) return loop + " was not shown to be faster.";
  const bool sums_in_16_bits = item.dtype != DataType::fp32 && item.micro_batches > 1;
  return fmt::format(
      "{} is {} as fast as this; --policy fsdp2{} tunes such a loop.", loop,
      format_times(gain_of(best)),
      sums_in_16_bits ? fmt::format(" --dtype {} --sync last", name_of(item.dtype)) : "");
}

std::string unsearched_sync_sentence(const Case& pick, const Manifest& manifest) {
  if (!shards_weights(pick.scheme.kind) || framework_of(pick.scheme.kind).is_trainer ||
      pick.micro_batches == 1 || pick.dtype == DataType::fp32 ||
      std::ranges::any_of(manifest.cases, starts_summing_in_16_bits))
    return "";
  return "Reducing only in the last micro-batch would send less, but sums in 16 bits; to try it, "
         "give --sync each,last.";
}

std::string numerics_sentence(const Case& item, const Tuning& tuning) {
  const DataType sent = item.compress == Compress::fp16 ? DataType::fp16 : item.dtype;
  if (sent == tuning.dtype) return "";
  return fmt::format("That includes reducing in {}, not {}, which changes numerics.", name_of(sent),
                     name_of(tuning.dtype));
}

std::string split_model_sentences(const Case& item) {
  if (!item.parallelism.splits_model()) return "";
  return paragraph(
      {item.parallelism.expert > 1
           ? fmt::format("Tokens were dispatched in {}, with no wait of the host for their counts.",
                         name_of(item.param_dtype.value_or(DataType::fp32)))
           : "",
       "overlap-bench run --chain estimates whether --tp-comm-overlap or DeepEP can pay."});
}

}  // namespace

std::string setting_text(const Case& item, const Manifest& manifest) {
  std::vector<std::string> parts = {name_of(item.scheme.kind)};
  const Case plain = with_frameworks_defaults(item);
  for (const Axis& axis : axes()) {
    if (axis.get(item) != axis.get(plain)) parts.push_back(axis.name + " " + axis.get(item));
  }
  if (item.scheme.bucket == 0 && has_bucket_size(item.scheme.kind) &&
      (item.scheme == plain.scheme ||
       (!partitions_weights(item.scheme.kind) && !item.parallelism.splits_model())))
    parts.insert(parts.begin() + 1, "default");
  if (shards_weights(item.scheme.kind) && item.scheme == plain.scheme &&
      (item.scheme.replicas == 1 || item.scheme.replicas == own_replicas(manifest.cases)))
    parts.insert(parts.begin() + 1, "default");
  if (std::ranges::count(manifest.cases, item.dtype, &Case::dtype) < std::ssize(manifest.cases))
    parts.push_back("dtype " + name_of(item.dtype));
  if (item.scheme.replicas > 1) parts.push_back(fmt::format("replicas {}", item.scheme.replicas));
  if (has_own_settings(item) && item.scheme.kind != kSerial && is_default(item))
    parts.emplace_back("current");
  if (environments_of(manifest.cases).size() > 1) parts.push_back(format_variables(item.env));
  return join(parts, ", ");
}

Conclusion why_none_was_measured(const ReportedRun& run) {
  const Manifest& manifest = run.manifest;
  double least_bytes = kNone;
  for (const Summary& each : run.summaries) {
    if (!is_too_large(each)) continue;
    least_bytes = std::fmin(least_bytes, peak_of(each.item, manifest.model,
                                                 job_in(each.item, manifest), manifest.method));
  }
  const auto failed = std::ranges::find(run.summaries, Status::failed, &Summary::status);
  const auto free_bytes = static_cast<double>(manifest.device_bytes);
  if (failed == run.summaries.end() && free_bytes > 0 && least_bytes > free_bytes) {
    return {"This job does not fit in the GPUs' memory with any setting that was tried.",
            Tone::failed,
            {fmt::format("It needs at least {} on each GPU, and {} is free.",
                         format_memory(least_bytes), format_memory(free_bytes)),
             ways_to_fit(manifest),
             "If your optimizer holds less than Adam does, give --optimizer-bytes."}};
  }
  Conclusion result = {"No candidate could be measured.", Tone::failed};
  if (run.summaries.empty()) return result;
  const Summary& named = failed == run.summaries.end() ? run.summaries.back() : *failed;
  result.reasons = {fmt::format("{} {}: {}.", setting_text(named.item, manifest),
                                named.status == Status::failed ? "failed" : "was skipped",
                                named.reason)};
  return result;
}

Conclusion tuning_conclusion(const Tuning& tuning, const ReportedRun& run) {
  const Finalist& pick = tuning.advice == Advice::none ? tuning.finalists.front() : tuning.chosen();
  const Summary& summary = *pick.summary;
  if (summary.has(Flag::shared_gpu)) return {"No conclusion: the ranks took turns on one GPU."};
  const bool whole_step = covers_forward(run.manifest);
  const auto add = [](Sentences& to, const Sentences& more) {
    to.insert(to.end(), more.begin(), more.end());
  };
  Conclusion result = decision_on(tuning, run);
  if (!tuning.default_fits) result.verdict.insert(0, "The default does not fit in memory. ");
  add(result.reasons,
      {fmt::format("{} takes {}.",
                   whole_step ? "A step" : "The step (backward only: the model has no forward_us)",
                   format_time(summary[&Figures::overlap_us].median)),
       sustained_sentence(summary),
       bound_sentence(tuning, tuning.untried == 0 && too_large_sentence(tuning, run).empty())});
  if (run.manifest.checkpointing)
    result.reasons.push_back(fmt::format(
        "This advice holds only with activation checkpointing on in your job{}.",
        framework_of(tuning.framework).is_trainer ? ": gradient_checkpointing=True" : ""));
  add(result.caveats, {untried_sentence(tuning), too_large_sentence(tuning, run),
                       numerics_sentence(summary.item, tuning),
                       starts_summing_in_16_bits(summary.item)
                           ? "It sums the micro-batches in 16 bits, which changes numerics."
                           : "",
                       why_no_paste(summary.item, changed_settings(summary)),
                       caveat_of(is_serial(pick) ? tuning.framework : summary.item.scheme.kind),
                       summary.has(Flag::launch_bound)
                           ? "These times include the CPU's delay in launching the work."
                           : ""});
  add(result.details,
      {fmt::format("Over all rounds, the time is {}.", format_time(summary[&Figures::overlap_us])),
       std::ranges::count(summary.notes, kExtrapolatedNote) > 0 ? std::string(kExtrapolatedNote)
                                                                : "",
       memory_sentence(pick, run.manifest.model), variables_sentence(tuning),
       is_serial(pick) ? "" : against(pick.gain_over_serial, "no overlap"),
       fmt::format("{} of communication is exposed{}.",
                   format_time(std::max(0.0, pick.exposed_us.median)),
                   tuning.advice == Advice::do_not_overlap || is_serial(pick)
                       ? ""
                       : fmt::format(", and {} {} as long as alone",
                                     applies(pick.memory_bytes) || summary.item.micro_batches > 1
                                         ? "the layers take"
                                         : "backward takes",
                                     format_times(summary[&Figures::compute_slowdown]))),
       copies_sentence(summary),
       whole_step ? fmt::format("Compute alone would take {:.0f}% of the step's time.",
                                100 * pick.efficiency.median)
                  : "",
       loop_sentence(tuning, run.manifest), unsearched_sync_sentence(summary.item, run.manifest),
       split_model_sentences(summary.item)});
  return result;
}

}  // namespace overlap
