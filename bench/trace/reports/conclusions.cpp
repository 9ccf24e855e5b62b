#include "bench/trace/reports/conclusions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include "bench/trace/events/kernel_names.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

constexpr std::size_t kMostName = 60;

/// Anchored, or "dispatch" would also take fused_dispatch_bias.
std::string pattern_for(const std::string& function) {
  std::string pattern = "^";
  for (const char letter : function.substr(0, kMostName)) {
    if (std::string_view("\\^$.|?*+()[]{}").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return function.size() > kMostName ? pattern : pattern + "$";
}

void add_overlap(const Diagnosis& diagnosis, const std::vector<DeviceTime>& devices,
                 std::vector<std::string>& lines) {
  const bool several = devices.size() > 1;
  const std::string comm = comm_name(devices);
  const MeanGpu& mean = diagnosis.mean;
  lines.push_back(fmt::format(
      "Communication is exposed, with no compute beside it, for {} of the time: {} of {}{}. {} of "
      "{}'s time overlaps compute.",
      format_percentage(percent(mean.exposed, mean.span)), format_time(mean.exposed),
      format_time(mean.span), several ? " on the average GPU" : "",
      format_percentage(percent(mean.both, mean.comm)), comm));
  if (diagnosis.may_miss_comm && !diagnosis.worth_hiding) return;
  if (!diagnosis.worth_hiding) {
    lines.emplace_back(
        "So little is exposed that neither more overlap nor a faster network would save much.");
    return;
  }
  lines.push_back(fmt::format(
      "Perfect overlap would save at most {} ({}). {}",
      format_percentage(percent(mean.gain, mean.span)), format_time(mean.gain),
      diagnosis.too_little_compute
          ? "There is too little compute to hide the rest, so " + comm + "'s own time must shrink."
          : "That is also all the exposed time that a faster network could remove."));
}

std::string who_is_late(const Lateness& lateness, const std::vector<DeviceTime>& devices,
                        const std::vector<Arrival>& arrivals) {
  const std::string share = format_percentage(lateness.waiting_percent) + " of " +
                            comm_name(devices) +
                            "'s time is spent waiting for the last rank to arrive";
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

std::vector<std::string> uncounted_lines(const std::vector<DeviceTime>& devices) {
  constexpr std::size_t kMostLines = 3;
  std::set<std::string> named;
  std::vector<std::string> lines;
  for (const DeviceTime& device : devices) {
    for (const Uncounted& work : device.uncounted) {
      if (lines.size() == kMostLines || !named.insert(work.function).second) continue;
      lines.push_back(fmt::format(
          "Not counted, but it looks like communication: {}{}, busy for {} of the time. If it is, "
          "these figures are wrong; add --comm {}",
          shortened(work.function, kMostName),
          work.stream.empty() ? "" : " on stream " + work.stream.substr(work.stream.rfind(' ') + 1),
          format_percentage(percent(std::min(work.time, device.time.span), device.time.span)),
          shell_word(pattern_for(work.function))));
    }
  }
  return lines;
}

std::vector<std::string> trace_conclusions(const std::vector<DeviceTime>& devices,
                                           const std::vector<Arrival>& arrivals) {
  const Diagnosis diagnosis = diagnose(devices, arrivals);
  const MeanGpu& mean = diagnosis.mean;
  std::vector<std::string> lines;
  if (mean.comm > 0) {
    add_overlap(diagnosis, devices, lines);
  } else {
    lines.emplace_back(diagnosis.has_comm ? "Communication took no measurable time."
                       : diagnosis.may_miss_comm
                           ? "No kernel is known to be communication."
                           : "There is no NCCL kernel or other known communication, so there is no "
                             "overlap to measure.");
  }
  std::ranges::move(uncounted_lines(devices), std::back_inserter(lines));
  if (diagnosis.lateness) lines.push_back(who_is_late(*diagnosis.lateness, devices, arrivals));
  if (diagnosis.often_idle) {
    lines.push_back(fmt::format(
        "The GPU is idle for {} of the time{}. That points to the host: input, Python, "
        "synchronisation, or the profiler's own cost.",
        format_percentage(percent(mean.idle, mean.span)),
        mean.comm > 0 && mean.idle > mean.exposed ? ", which costs more than communication does"
                                                  : ""));
  }
  if (mean.comm > 0) {
    lines.push_back(std::string("Next: --collectives lists the messages") +
                    (mean.both > 0 ? ", and --kernels shows which compute they slow." : "."));
  }
  return lines;
}

}  // namespace overlap
