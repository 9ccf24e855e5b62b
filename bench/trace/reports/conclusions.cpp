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

double routed_bytes(const DeviceTime& device) {
  double bytes = 0;
  for (const TracedCollective& call : device.calls) {
    if (call.message.kind == "all-to-all")
      bytes += static_cast<double>(call.message.bytes.value_or(0));
  }
  return bytes;
}

/// What the slow one has more of than its rival.
std::string why_slow(const std::vector<DeviceTime>& devices, const SlowRank& found,
                     double held_up_us) {
  constexpr double kLeastShareExplained = 0.25;
  const DeviceTime& slow = devices[found.device];
  const DeviceTime& rival = devices[found.rival];
  constexpr double kClearlyMore = 1.1;
  const Ns computing = slow.time.compute - rival.time.compute;
  const Ns idling = slow.time.idle() - rival.time.idle();
  if (to_us(std::max(computing, idling)) <= kLeastShareExplained * held_up_us) return "";
  if (idling > computing) {
    return fmt::format("It is idle for {} more than {}, so look at its input and its host.",
                       format_time(to_us(idling)), device_name(rival.label));
  }
  const bool gets_most = &*std::ranges::max_element(devices, {}, routed_bytes) == &slow;
  const double routed = routed_bytes(slow) / routed_bytes(rival);
  return fmt::format(
      "It computes for {} more than {}{}.", format_time(to_us(computing)), device_name(rival.label),
      gets_most && applies(routed) && routed > kClearlyMore
          ? fmt::format(", and its all-to-alls are {:.2f}x as large, so look at the routing",
                        routed)
          : "");
}

std::string share_of(double time_us, const MeanGpu& mean) {
  return fmt::format("{} of the time ({})", format_percentage(percent(time_us, mean.span)),
                     format_time(time_us));
}

class Concluder {
 public:
  Concluder(const std::vector<DeviceTime>& devices, const Arrivals& arrivals,
            const Diagnosis& diagnosis)
      : devices_(devices),
        arrivals_(arrivals),
        diagnosis_(diagnosis),
        mean_(diagnosis.mean),
        comm_(comm_name(devices)) {}

  /// Small losses are left out, unless a rank is to blame.
  std::vector<Headline> findings() const {
    constexpr double kLeastShareOfLargest = 0.2;
    const double largest_us = diagnosis_.losses.front().time_us;
    std::vector<Headline> found;
    if (!diagnosis_.is_worth_naming(largest_us)) found.push_back(without_losses());
    for (const Loss& loss : diagnosis_.losses) {
      const bool blames = loss.kind == LossKind::waiting && arrivals_.slow;
      const bool matters = diagnosis_.is_worth_naming(loss.time_us) &&
                           loss.time_us >= kLeastShareOfLargest * largest_us;
      if (!blames && !matters) continue;
      Headline finding = finding_of(loss);
      finding.sentence.insert(0, found.empty() ? "The largest loss is "
                                 : matters     ? "Another loss is "
                                               : "A small loss is ");
      found.push_back(std::move(finding));
    }
    return found;
  }

 private:
  Headline without_losses() const {
    if (diagnosis_.may_miss_comm) return {"No loss of 2% of the time was found.", "", Tone::unsure};
    if (mean_.comm == 0) return {"No loss reaches 2% of the time.", "", Tone::fine};
    return {
        "So little communication is exposed that neither more overlap nor a faster network would "
        "save much.",
        "", slowed_kernels_line(diagnosis_).empty() ? Tone::fine : Tone::unsure};
  }

  /// Its headline lacks the words that rank it.
  Headline finding_of(const Loss& loss) const {
    const std::string share = share_of(loss.time_us, mean_);
    switch (loss.kind) {
      case LossKind::waiting:
        return {
            fmt::format(
                "waiting for other {}: {} on average, which a faster network would not shorten.",
                is_pipeline() ? "stages" : "ranks", share),
            trim(who_is_slow()), Tone::act, arrivals_.slow.has_value()};
      case LossKind::exposed_comm:
        return {fmt::format("exposed communication: {}{}.", share,
                            diagnosis_.may_be_waiting ? "" : ", not counting any waiting"),
                what_overlap_gains(loss.time_us)};
      case LossKind::slowed_kernels:
        return {fmt::format("kernels that run slower beside {}: {}.", comm_, share),
                "Add --kernels to see which kernels are slowed."};
      case LossKind::copies:
        return {fmt::format("memory copies with no kernel beside them: {}.", share),
                "Look for copies that block compute, such as those from unpinned host memory."};
      case LossKind::host: break;
    }
    return {fmt::format("the host: {} for {}.",
                        is_on_cpus(devices_) ? "no operator runs" : "the GPU is idle", share),
            fmt::format("Look at data loading, Python overhead, synchronisation, and the "
                        "profiler's own cost{}.",
                        arrivals_.slow ? "; a late rank's idle time is part of this" : "")};
  }

  bool is_pipeline() const { return 2 * diagnosis_.stage_wait_us > diagnosis_.waited_us; }

  std::string who_is_slow() const {
    if (!arrivals_.slow) {
      return is_pipeline()
                 ? "No one stage was shown to be the cause. A pipeline waits while it fills and "
                   "drains, which more micro-batches or another schedule shorten."
                 : "No one rank is the cause; look for uneven work or input from step to step.";
    }
    const auto [device, rival, is_stage] = *arrivals_.slow;
    const Arrival& own = arrivals_.devices[device];
    return fmt::format("Look first at {}: {}. {}", device_name(devices_[device].label),
                       is_stage ? "it waits least"
                                : fmt::format("it arrives last at {} of {}", own.last,
                                              counted(own.collectives, "collective")),
                       why_slow(devices_, *arrivals_.slow, is_stage ? 0 : own.held_up_us));
  }

  std::string what_overlap_gains(double exposed_us) const {
    constexpr double kNearlyAll = 0.99;
    const std::string gain = fmt::format("Perfect overlap would save at most {}.",
                                         share_of(diagnosis_.most_gain_us, mean_));
    if (diagnosis_.may_be_waiting) {
      return gain +
             " Exposed communication may be waiting for other ranks, which these traces do not "
             "show.";
    }
    if (diagnosis_.most_gain_us >= kNearlyAll * exposed_us)
      return "More overlap or a faster network would shorten the exposed communication.";
    return fmt::format(
        "{} There is too little compute to hide the rest, so {}'s own time must shrink.", gain,
        comm_);
  }

  const std::vector<DeviceTime>& devices_;
  const Arrivals& arrivals_;
  const Diagnosis& diagnosis_;
  const MeanGpu& mean_;
  std::string comm_;
};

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
          "{}; add --comm {}",
          shortened(work.function, kMostName),
          work.stream.empty() ? "" : " on stream " + work.stream.substr(work.stream.rfind(' ') + 1),
          format_percentage(percent(std::min(work.time, device.time.span), device.time.span)),
          kFiguresAreWrong, shell_word(pattern_for(work.function))));
    }
  }
  return lines;
}

std::vector<Headline> findings_of(const std::vector<DeviceTime>& devices, const Arrivals& arrivals,
                                  const Diagnosis& diagnosis) {
  return Concluder(devices, arrivals, diagnosis).findings();
}

std::string overlap_line(const std::vector<DeviceTime>& devices, const Diagnosis& diagnosis) {
  const MeanGpu& mean = diagnosis.mean;
  if (mean.comm == 0) {
    return diagnosis.has_comm        ? "Communication took no measurable time."
           : diagnosis.may_miss_comm ? "No kernel is known to be communication."
                                     : "There is no NCCL kernel or other known communication, so "
                                       "there is no overlap to measure.";
  }
  const std::string comm = comm_name(devices);
  return fmt::format(
      "{} runs with no compute beside it for {}{}. Compute hides {} of all communication time.",
      comm == "communication" ? "Communication" : comm, share_of(mean.exposed, mean),
      devices.size() > 1 ? fmt::format(" on the average {}", unit_name(devices)) : "",
      format_percentage(percent(mean.both, mean.comm)));
}

std::string waiting_line(const Arrivals& arrivals, const Diagnosis& diagnosis) {
  if (arrivals.devices.empty() || diagnosis.mean.comm == 0) return "";
  return fmt::format(
      "Of all communication time, hidden or exposed, {} is spent waiting for other ranks.",
      format_percentage(percent(diagnosis.waited_us, diagnosis.mean.comm)));
}

std::string slowed_kernels_line(const Diagnosis& diagnosis) {
  if (!diagnosis.could_slowed_kernels_lead() ||
      applies(diagnosis.lost_to(LossKind::slowed_kernels)))
    return "";
  return fmt::format(
      "Kernels that run slower during the {} of overlap could cost more than any other loss. {}",
      format_time(diagnosis.mean.both),
      diagnosis.was_piped ? "To measure them, add --kernels, or give the trace as a file."
                          : "This trace cannot show their slowdown, and --kernels says why.");
}

}  // namespace overlap
