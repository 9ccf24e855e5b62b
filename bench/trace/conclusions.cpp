#include "bench/trace/conclusions.hpp"

#include "bench/trace/cells.hpp"

namespace overlap::inline trace {
namespace {

/// The mean GPU.
struct Mean {
  double span = 0, comm = 0, both = 0, exposed = 0, idle = 0, gain = 0;
  bool has_nccl = false;
};

Mean mean_of(const std::vector<DeviceTime>& devices) {
  const auto share = [&](Ns time) { return to_us(time) / static_cast<double>(devices.size()); };
  Mean mean;
  for (const DeviceTime& device : devices) {
    mean.span += share(device.span);
    mean.comm += share(device.comm);
    mean.both += share(device.both);
    mean.exposed += share(device.pure_comm());
    mean.idle += share(device.idle());
    mean.gain += share(device.most_gain());
    mean.has_nccl |= device.nccl_kernels > 0;
  }
  return mean;
}

void add_overlap(const Mean& mean, bool several, std::vector<std::string>& lines) {
  constexpr double kWorthwhilePercent = 2;
  lines.push_back(fmt::format(
      "Communication is exposed, with no compute beside it, for {} of the time: {} of {}{}. {} of "
      "NCCL's time overlaps compute.",
      percent_cell(percent(mean.exposed, mean.span)), format_time(mean.exposed),
      format_time(mean.span), several ? " on the average GPU" : "",
      percent_cell(percent(mean.both, mean.comm))));
  if (percent(mean.exposed, mean.span) < kWorthwhilePercent) {
    lines.emplace_back(
        "So little is exposed that neither more overlap nor a faster network would save much.");
    return;
  }
  lines.push_back(fmt::format(
      "Perfect overlap would save at most {} ({}). {}", percent_cell(percent(mean.gain, mean.span)),
      format_time(mean.gain),
      mean.gain < 0.99 * mean.exposed
          ? "There is too little compute to hide the rest, so NCCL's own time must shrink."
          : "That is also all the exposed time that a faster network could remove."));
}

std::string lateness(const std::vector<DeviceTime>& devices, const std::vector<Arrival>& arrivals) {
  Arrival all;
  for (const Arrival& each : arrivals) {
    all.nccl_us += each.nccl_us;
    all.waited_us += each.waited_us;
    all.held_up_us += each.held_up_us;
  }
  const double waiting = all.nccl_us > 0 ? percent(all.waited_us, all.nccl_us) : 0;
  const std::string share =
      percent_cell(waiting) + " of NCCL's time is spent waiting for the last rank to arrive";
  if (waiting < 10) return "The ranks arrive together: only " + share + ".";
  const auto worst = std::ranges::max_element(arrivals, {}, &Arrival::held_up_us);
  const std::string name =
      device_name(devices[static_cast<std::size_t>(worst - arrivals.begin())].label);
  const std::string opening = share + ", which a faster network would not shorten. ";
  if (worst->held_up_us <= all.held_up_us * 2 / 3)
    return opening + "No one rank is the cause; look for uneven work or input from step to step.";
  return opening +
         fmt::format(
             "Look first at {}: it comes last to {} of {}, and alone holds the others up for {}.",
             name, worst->last, counted(worst->collectives, "collective"),
             format_time(worst->held_up_us));
}

}  // namespace

std::vector<std::string> trace_conclusions(const std::vector<DeviceTime>& devices,
                                           const std::vector<Arrival>& arrivals) {
  const Mean mean = mean_of(devices);
  std::vector<std::string> lines;
  if (mean.comm > 0) {
    add_overlap(mean, devices.size() > 1, lines);
  } else {
    lines.emplace_back(mean.has_nccl
                           ? "NCCL's kernels took no measurable time."
                           : "There is no NCCL kernel, so there is no overlap to measure.");
  }
  if (!arrivals.empty()) lines.push_back(lateness(devices, arrivals));
  constexpr double kMuchIdlePercent = 20;
  if (const double idle = percent(mean.idle, mean.span); idle > kMuchIdlePercent) {
    lines.push_back(fmt::format(
        "The GPU is idle for {} of the time{}. That points to the host: input, Python, "
        "synchronisation, or the profiler's own cost.",
        percent_cell(idle),
        mean.comm > 0 && mean.idle > mean.exposed ? ", which costs more than communication does"
                                                  : ""));
  }
  if (mean.both > 0)
    lines.emplace_back("NCCL can also slow the compute beside it; --kernels measures that.");
  return lines;
}

}  // namespace overlap::inline trace
