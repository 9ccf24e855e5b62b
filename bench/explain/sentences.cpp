#include "bench/explain/sentences.hpp"

#include <fmt/format.h>
#include <span>

#include "bench/advice/chain_sentences.hpp"
#include "bench/advice/sentences.hpp"
#include "harness/base/statistics.hpp"

namespace overlap {
namespace {

std::string time_of(const Summary& summary, Figure figure) {
  return format_time(summary[figure].median);
}

std::string clocks_of(const Summary& real) {
  return fmt::format("{:.0f} MHz after compute alone, {:.0f} MHz after overlap{}{}",
                     real[&Figures::compute_clock_mhz].median,
                     real[&Figures::overlap_clock_mhz].median,
                     real.throttle.empty() ? "" : ", held back by ", join(real.throttle, " and "));
}

std::string stalls_of(const Summary& real, const Summary& longer, bool follows) {
  return fmt::format(
      "a kernel waits {} for a collective of {}, and {} for one of {}, so it {}",
      time_of(real, &Figures::stall_us), time_of(real, &Figures::message_us),
      time_of(longer, &Figures::stall_us), time_of(longer, &Figures::message_us),
      follows ? "waits for the whole collective" : "does not wait for the whole collective");
}

/// Where there is no slowdown to explain.
Conclusion why_no_story(const Summary& real) {
  const std::string slowdown = format_times(real[&Figures::compute_slowdown]);
  if (real.is_host_limited()) {
    return {"The CPU could not launch the work fast enough, which hides any other cause.",
            Tone::unsure,
            {"Use larger sizes or shapes, or --launch live to study that."}};
  }
  if (real.verdict(&Figures::compute_slowdown) == Verdict::inconclusive) {
    return {fmt::format("Whether compute slows down is inconclusive: {}.", slowdown),
            Tone::unsure,
            {"A larger --budget would narrow this."}};
  }
  if (real.verdict(&Figures::compute_slowdown) == Verdict::above) {
    return {fmt::format("Kernels take {} as long between CUDA events, but without those compute "
                        "loses no measurable time.",
                        slowdown),
            Tone::fine};
  }
  return {fmt::format("Compute does not slow down beside this collective: {}.", slowdown),
          Tone::fine};
}

std::string resource_of(CauseKind kind) {
  return kind == CauseKind::sm       ? "the SMs that NCCL holds"
         : kind == CauseKind::memory ? "the collective's memory traffic"
         : kind == CauseKind::pcie   ? "copies over PCIe"
         : kind == CauseKind::cpu    ? "the collective's CPU threads"
                                     : "a lower GPU clock";
}

std::string mechanism(const Explanation& explanation, CauseKind kind, const RunFacts& facts) {
  const Summary& real = *explanation.real;
  const bool is_one_kernel = real.item.names_kernel() && !real.item.is_chain();
  const std::string victim = is_one_kernel ? "this kernel" : "compute";
  const std::string subject = is_one_kernel ? "This kernel" : "A kernel";
  const bool stalls = explanation.named(CauseKind::stall) != nullptr;
  if (kind == CauseKind::sm && stalls) {
    return fmt::format("{} {}, so it waits until NCCL's kernel has finished.", subject,
                       waits_for_every_sm(real) ? "needs every SM at once"
                                                : "cannot finish on the SMs that NCCL leaves free");
  }
  if (kind == CauseKind::sm) {
    return fmt::format("NCCL's kernel holds {} of the GPU's {} SMs, so {} has fewer to run on.",
                       real.observed.ctas > 0 ? fmt::format("{:.0f}", real.observed.ctas) : "some",
                       facts.sms, victim);
  }
  if (kind == CauseKind::cpu && facts.backend == BackendKind::cuda)
    return "The collective's threads take CPU time from the thread that launches the kernels.";
  if (kind == CauseKind::cpu && stalls)
    return subject + " loses its core to the collective, and waits until that has finished.";
  if (kind == CauseKind::clocks) return "The GPU lowers its clock while the two overlap.";
  if (kind == CauseKind::pcie)
    return fmt::format("The collective's copies over PCIe slow {}.", victim);
  return fmt::format("The collective and {} compete for {}.", victim,
                     kind == CauseKind::memory ? "memory bandwidth" : "the CPU's cores");
}

Conclusion story_of(const Explanation& explanation, const RunFacts& facts) {
  const Summary& real = *explanation.real;
  const std::vector<const Cause*> culprits = explanation.culprits();
  const std::string harm = fmt::format(
      "The calls that overlap a collective take {} as long. Over all the calls, compute takes {} "
      "more than its {} alone.",
      format_times(real[&Figures::compute_slowdown]), time_of(real, &Figures::compute_lost_us),
      time_of(real, &Figures::compute_us));
  if (culprits.empty()) {
    return {
        "Compute slows down, but no cause that was tested does the same, so it stays unexplained.",
        Tone::unsure,
        {harm}};
  }
  Conclusion story{mechanism(explanation, culprits.front()->kind, facts), Tone::act, {harm}};
  Sentences others;
  for (const Cause* each : std::span(culprits).subspan(1))
    others.push_back(resource_of(each->kind));
  if (culprits.front()->verdict == CauseVerdict::partly)
    story.reasons.emplace_back("That cause explains only a part of it.");
  if (!others.empty())
    story.reasons.push_back(fmt::format("It is also slowed by {}.", all_of_text(others)));
  const bool some_is_left = judge(explanation.unexplained) == Verdict::above;
  (some_is_left ? story.caveats : story.details)
      .push_back(fmt::format(
          "{} stays unexplained: the real slowdown is {} that of the worst cause alone.",
          some_is_left ? "Some" : "Nothing measurable", format_times(explanation.unexplained)));
  return story;
}

/// A stall, and a collective that waits for the stalled kernel in turn, are the story itself.
void add_symptoms(Conclusion& conclusion, const Explanation& explanation) {
  const std::vector<const Cause*> culprits = explanation.culprits();
  const bool is_told =
      explanation.named(CauseKind::stall) != nullptr && !culprits.empty() &&
      (culprits.front()->kind == CauseKind::sm || culprits.front()->kind == CauseKind::cpu);
  for (const CauseKind kind : {CauseKind::stall, CauseKind::late_start, CauseKind::late_rank}) {
    const Cause* const cause = explanation.named(kind);
    if (cause == nullptr) continue;
    (is_told && kind != CauseKind::late_rank ? conclusion.details : conclusion.reasons)
        .push_back(fmt::format("Also, {}.", detail_of(*cause, *explanation.real)));
  }
  if (explanation.named(CauseKind::control) == nullptr) return;
  conclusion.tone = Tone::unsure;
  conclusion.caveats.emplace_back(
      "The kernel slowed with nothing beside it too, so this machine is too noisy to trust these "
      "causes.");
}

}  // namespace

std::string detail_of(const Cause& cause, const Summary& real) {
  using enum Grounds;
  switch (cause.grounds) {
    case shared_gpu: return "the ranks took turns on one GPU";
    case host_limited: return "the host was the limit";
    case few_rounds: return "a verdict needs 10 rounds";

    case load_ran:
      if (cause.reference == nullptr) break;
      return fmt::format("over and above {}, which moves no data",
                         format_load(cause.reference->item.load));
    case load_not_run: return cause.load_case->reason;
    case load_host_limited: return "the host could not enqueue this load fast enough";
    case harm_unknown: return "whether the collective itself slows compute is not known";
    case too_noisy: return "too noisy to judge; raise --budget or --rounds";
    case weak_load:
      return fmt::format(
          "the load reached only {:.0f} of {:.0f} {}, too little to clear this cause",
          cause.reached, cause.needed, load_unit(cause.load_case->item.load.kind));
    case other_path:
      return fmt::format(
          "the collective moves {:.0f} GB/s and PCIe only {:.0f}, so it takes another path",
          cause.needed, cause.reached);
    case holds_no_sm: return "the collective runs on copy engines, and holds no SM";

    case no_clocks: return "NVML gave no clocks";
    case clocks_read: return clocks_of(real);
    case clocks_unsettled:
      return fmt::format(
          "{}; runs this short cannot show which is to blame, so raise --calls until one lasts {}",
          clocks_of(real), format_time(kClockSettlingUs));

    case nothing_overlapped: return "nothing overlapped";
    case no_stall: return "no call stood still for a collective's length";
    case no_longer_run:
      return "calls seem to wait for the collective, but no longer one ran" +
             (cause.reference == nullptr ? "" : ": " + cause.reference->reason);
    case longer_run: return stalls_of(real, *cause.reference, cause.is_named());

    case no_nccl_kernel:
      if (real.observed.ctas > 0) return "under the profiler, the host enqueued too late to tell";
      return real.observed.holds_no_sm() ? "the collective needs no SM to start"
                                         : "CUPTI saw no kernel of NCCL's beside compute";
    case prompt_start: return "the collective gets its SMs at once";
    case start_delayed:
      return fmt::format(
          "the collective starts {} late, since compute holds every SM; a call takes {}",
          format_time(real.observed.start_delay_us), time_of(real, &Figures::call_us));

    case one_rank: return "there is one rank";
    case neighbours_only:
      return "a rank waits for its neighbours alone, so one with fast links looks like a late one";
    case nobody_late: return "no one rank keeps the others waiting";
    case busy_expert:
      return fmt::format(
          "the others wait for rank {}, but it is busy with {} times the mean of the tokens, and "
          "not late",
          kBusiestRank, real.item.imbalance);
    case last_to_start:
      return fmt::format(
          "rank {} is last to start, by {}, which these times leave out and a training step would "
          "not",
          cause.rank, time_of(real, &Figures::start_spread_us));
    case last_to_arrive:
      return fmt::format(
          "rank {} is last, and the others' collectives wait up to {} a round for it", cause.rank,
          time_of(real, &Figures::in_flight_spread_us));
  }
  return "";
}

Conclusion conclusion_of(const Explanation& explanation, const RunFacts& facts) {
  const Summary& real = *explanation.real;
  if (real.status != Status::ok) {
    return {fmt::format("Nothing was explained: the case {}: {}.",
                        real.status == Status::failed ? "failed" : "was skipped", real.reason),
            Tone::failed};
  }
  if (real.has(Flag::shared_gpu) || real.missed_each_other())
    return conclusion_of(std::vector{real});
  Conclusion result = explanation.slows ? story_of(explanation, facts) : why_no_story(real);
  add_symptoms(result, explanation);
  if (real.item.is_chain()) {
    result.reasons.push_back(link_limit_sentence(real));
    result.details.push_back(where_the_time_goes(real));
  }
  result.reasons.push_back(sustained_sentence(real));
  return result;
}

}  // namespace overlap
