#include "bench/trace/conclusions.hpp"

#include <fmt/format.h>

#include "bench/trace/diagnosis.hpp"
#include "harness/base/text.hpp"

namespace overlap::inline trace {
namespace {

void add_overlap(const Diagnosis& diagnosis, bool several, std::vector<std::string>& lines) {
  const MeanGpu& mean = diagnosis.mean;
  lines.push_back(fmt::format(
      "Communication is exposed, with no compute beside it, for {} of the time: {} of {}{}. {} of "
      "NCCL's time overlaps compute.",
      format_percentage(percent(mean.exposed, mean.span)), format_time(mean.exposed),
      format_time(mean.span), several ? " on the average GPU" : "",
      format_percentage(percent(mean.both, mean.comm))));
  if (!diagnosis.worth_hiding) {
    lines.emplace_back(
        "So little is exposed that neither more overlap nor a faster network would save much.");
    return;
  }
  lines.push_back(fmt::format(
      "Perfect overlap would save at most {} ({}). {}",
      format_percentage(percent(mean.gain, mean.span)), format_time(mean.gain),
      diagnosis.too_little_compute
          ? "There is too little compute to hide the rest, so NCCL's own time must shrink."
          : "That is also all the exposed time that a faster network could remove."));
}

std::string who_is_late(const Lateness& lateness, const std::vector<DeviceTime>& devices,
                        const std::vector<Arrival>& arrivals) {
  const std::string share = format_percentage(lateness.waiting_percent) +
                            " of NCCL's time is spent waiting for the last rank to arrive";
  if (!lateness.matters) return "The ranks arrive together: only " + share + ".";
  const std::string opening = share + ", which a faster network would not shorten. ";
  if (!lateness.straggler)
    return opening + "No one rank is the cause; look for uneven work or input from step to step.";
  const Arrival& worst = arrivals[*lateness.straggler];
  return opening +
         fmt::format(
             "Look first at {}: it comes last to {} of {}, and alone holds the others up for {}.",
             device_name(devices[*lateness.straggler].label), worst.last,
             counted(worst.collectives, "collective"), format_time(worst.held_up_us));
}

}  // namespace

std::vector<std::string> trace_conclusions(const std::vector<DeviceTime>& devices,
                                           const std::vector<Arrival>& arrivals) {
  const Diagnosis diagnosis = diagnose(devices, arrivals);
  const MeanGpu& mean = diagnosis.mean;
  std::vector<std::string> lines;
  if (mean.comm > 0) {
    add_overlap(diagnosis, devices.size() > 1, lines);
  } else {
    lines.emplace_back(mean.has_nccl
                           ? "NCCL's kernels took no measurable time."
                           : "There is no NCCL kernel, so there is no overlap to measure.");
  }
  if (diagnosis.lateness) lines.push_back(who_is_late(*diagnosis.lateness, devices, arrivals));
  if (diagnosis.often_idle) {
    lines.push_back(fmt::format(
        "The GPU is idle for {} of the time{}. That points to the host: input, Python, "
        "synchronisation, or the profiler's own cost.",
        format_percentage(percent(mean.idle, mean.span)),
        mean.comm > 0 && mean.idle > mean.exposed ? ", which costs more than communication does"
                                                  : ""));
  }
  if (mean.both > 0)
    lines.emplace_back("NCCL can also slow the compute beside it; --kernels measures that.");
  return lines;
}

}  // namespace overlap::inline trace
