#include "bench/trace/analysis/arrivals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "bench/trace/analysis/meetings.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/statistics.hpp"

namespace overlap {
namespace {

using Devices = std::vector<DeviceTime>;

constexpr double kBeyondChance = 0.1;  // of a profile's time

/// A time of each GPU, in all and in each step.
struct Scores {
  explicit Scores(std::size_t devices) : total_us(devices) {}

  void add(std::size_t device, std::optional<std::int64_t> step, double time_us) {
    total_us[device] += time_us;
    if (step) by_step.try_emplace(*step, total_us.size()).first->second[device] += time_us;
  }

  std::vector<double> total_us;
  std::map<std::int64_t, std::vector<double>> by_step;
};

/// Where none is marked, each quarter of the profile stands for one.
std::optional<std::int64_t> step_of(const DeviceTime& device, Ns moment) {
  if (device.steps.empty())
    return (moment - device.window.begin) / (device.window.length() / 4 + 1);
  const StepTime* const step = device.step_at(moment);
  return step == nullptr ? std::nullopt : std::optional(step->window.number);
}

/// Whether it is ahead of the next in step after step, by more than the steps differ.
bool leads_steadily(const Scores& scores, std::size_t device, const Devices& devices) {
  constexpr std::size_t kLeastSteps = 3;
  constexpr double kLeastStandardErrors = 4;
  // On CPUs, chance alone makes a rank late for a step or two.
  if (scores.by_step.size() < kLeastSteps) return !is_on_cpus(devices);
  std::vector<double> leads;
  for (auto [number, times_us] : scores.by_step) {
    const double own = std::exchange(times_us[device], 0);
    leads.push_back(own - std::ranges::max(times_us));
  }
  const double lead = mean(leads);
  double squares = 0;
  for (const double each : leads) squares += (each - lead) * (each - lead);
  const auto count = static_cast<double>(leads.size());
  // A few steps agree by chance now and then, so a small lead must be steadier in those.
  constexpr double kForFewSteps = 20;
  const bool is_small = lead * count < kBeyondChance * to_us(devices[device].time.span);
  const double errors = kLeastStandardErrors + (is_small ? kForFewSteps / (count - 1) : 0);
  return lead > errors * std::sqrt(squares / (count - 1) / count);
}

std::size_t leader_of(const std::vector<double>& times_us) {
  return static_cast<std::size_t>(std::ranges::max_element(times_us) - times_us.begin());
}

Ns time_between(const DeviceTime& device, Ns begin, Ns end) {
  return end > begin ? device.exposed.shared_with(Span{begin, end}) : 0;
}

/// A rank that comes last is to blame only for the lateness that it did not get from others: the
/// last stage of a pipeline is late because it waited for the slow one.
std::optional<SlowRank> late_to_collectives(const Devices& devices, const Meetings& meetings) {
  constexpr double kLeastShare = 2.0 / 3;  // by chance, one of two ranks has half of the blame
  std::map<std::set<std::size_t>, std::vector<const Meeting*>> groups;
  for (const Meeting& meeting : meetings.found) {
    std::set<std::size_t> members;
    for (const Attendance& each : meeting.members) members.insert(each.device);
    if (!meeting.is_between_stages) groups[members].push_back(&meeting);
  }
  Scores blame(devices.size());
  std::vector<std::size_t> rivals(devices.size());
  for (auto& [members, own] : groups) {
    sort_by(own, [&](const Meeting* meeting) {
      return std::ranges::find(meeting->members, *members.begin(), &Attendance::device)
          ->call->span.begin;
    });
    std::map<std::size_t, Ns> last_met;
    const auto blocked = [&](const Attendance& each) {
      return time_between(devices[each.device],
                          last_met.try_emplace(each.device, -kMostNs).first->second,
                          each.call->span.begin);
    };
    for (const Meeting* meeting : own) {
      const Attendance& last = meeting->members[0];
      const Attendance& rival = meeting->members[1];
      const Ns inherited = std::clamp<Ns>(blocked(last) - blocked(rival), 0, rival.waited);
      blame.add(last.device, step_of(devices[last.device], last.call->span.begin),
                to_us(rival.waited - inherited));
      rivals[last.device] = rival.device;
      for (const Attendance& each : meeting->members)
        last_met[each.device] = each.call->span.begin + each.waited;
    }
  }
  const std::size_t worst = leader_of(blame.total_us);
  const double own_us = blame.total_us[worst];
  const double share_of_span = own_us / to_us(devices[worst].time.span);
  // Quarters hold unequal numbers of steps, so they judge only what chance could have caused.
  const bool is_plain =
      devices[worst].steps.empty() && !is_on_cpus(devices) && share_of_span > kBeyondChance;
  if (own_us <= kLeastShare * std::reduce(blame.total_us.begin(), blame.total_us.end()) ||
      share_of_span < kLeastChange || (!is_plain && !leads_steadily(blame, worst, devices)))
    return std::nullopt;
  return SlowRank{worst, rivals[worst]};
}

/// Every stage waits while a pipeline fills and drains. The slowest one is the one with most time
/// of its own, outside communication.
std::optional<SlowRank> slowest_stage(const Devices& devices) {
  constexpr double kLeastLead = 1.1;
  const auto own_us = [](const TimeSplit& time) { return to_us(time.span - time.pure_comm()); };
  Scores own(devices.size());
  for (std::size_t i = 0; i < devices.size(); ++i) {
    for (const StepTime& step : devices[i].steps) own.add(i, step.window.number, own_us(step.time));
    own.total_us[i] = own_us(devices[i].time);
  }
  const std::size_t worst = leader_of(own.total_us);
  const double worst_us = std::exchange(own.total_us[worst], 0);
  const std::size_t rival = leader_of(own.total_us);
  if (worst_us < kLeastLead * own.total_us[rival] || !leads_steadily(own, worst, devices))
    return std::nullopt;
  return SlowRank{worst, rival, true};
}

std::optional<SlowRank> slow_rank(const Devices& devices, const Meetings& meetings,
                                  const std::vector<Arrival>& arrivals) {
  constexpr double kMuchWaiting = 0.1;  // of communication's time
  double least_us = 0;
  double waited_us = 0;
  double stage_wait_us = 0;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    least_us += kMuchWaiting * to_us(devices[i].time.comm);
    waited_us += arrivals[i].any_wait_us;
    stage_wait_us += arrivals[i].stage_wait_us;
  }
  if (waited_us <= least_us) return std::nullopt;
  if (const auto late = late_to_collectives(devices, meetings)) return late;
  return stage_wait_us > least_us ? slowest_stage(devices) : std::nullopt;
}

std::vector<Arrival> arrivals_in(const Devices& devices, const Meetings& meetings) {
  struct Spans {
    std::vector<Span> waits, stage_waits, holding_up, explained;
  };
  std::vector<Arrival> arrivals(devices.size());
  std::vector<Spans> spans(devices.size());
  for (const Meeting& meeting : meetings.found) {
    for (const auto& [device, call, waited] : meeting.members) {
      Spans& own = spans[device];
      arrivals[device].collectives += meeting.is_between_stages ? 0U : 1U;
      (meeting.is_between_stages ? own.stage_waits : own.waits)
          .push_back({call->span.begin, call->span.begin + waited});
      own.explained.push_back(call->span);
    }
    const Attendance& last = meeting.members[0];
    const Ns ahead = meeting.members[1].waited;
    if (meeting.is_between_stages || ahead == 0) continue;
    ++arrivals[last.device].last;
    spans[last.device].holding_up.push_back({last.call->span.begin - ahead, last.call->span.begin});
  }
  for (std::size_t i = 0; i < devices.size(); ++i) {
    Arrival& arrival = arrivals[i];
    auto& [waits, stage_waits, holding_up, explained] = spans[i];
    const SpanSet& exposed = devices[i].exposed;
    // On CPUs, the thread does other work between starting a send and waiting for it.
    if (is_on_cpus(devices))
      stage_waits = exposed.without(exposed.without(SpanSet(stage_waits))).spans();
    arrival.waited_us = to_us(SpanSet(waits).length());
    arrival.stage_wait_us = to_us(SpanSet(stage_waits).length());
    arrival.held_up_us = to_us(SpanSet(holding_up).length());
    waits.insert(waits.end(), stage_waits.begin(), stage_waits.end());
    explained.insert(explained.end(), meetings.buffered[i].begin(), meetings.buffered[i].end());
    const SpanSet waiting(waits);
    arrival.any_wait_us = to_us(waiting.length());
    arrival.exposed_wait_us = to_us(exposed.shared_with(waiting));
    arrival.unexplained_us = to_us(exposed.length() - exposed.shared_with(SpanSet(explained)));
  }
  return arrivals;
}

bool repeats_a_rank(const Devices& devices) {
  std::set<std::pair<int, DeviceId>> seen;
  return std::ranges::any_of(devices, [&](const DeviceTime& device) {
    return device.label.rank && !seen.emplace(*device.label.rank, device.label.id).second;
  });
}

}  // namespace

Arrivals find_arrivals(const Devices& devices) {
  const auto ranks =
      std::ranges::count_if(devices, [](const DeviceTime& each) { return !each.calls.empty(); });
  if (ranks == 0) return {};
  if (ranks == 1) {
    return {
        .notes = {"A collective's time includes waiting for other ranks. To tell the two apart, "
                  "give a folder with every rank's trace."}};
  }
  if (repeats_a_rank(devices)) {
    return {.notes = {
                "No search was made for a slow rank, since a rank has several traces. Give one for "
                "each rank, of the same steps, such as one iteration's folder."}};
  }
  const Meetings meetings = find_meetings(devices);
  // A few would also meet by chance in traces that have nothing to do with each other.
  if (meetings.collectives > 0 && 2 * meetings.matched <= meetings.collectives) {
    return {
        .notes = {fmt::format(
            "No search was made for a slow rank, since only {} of {} collectives were also found "
            "in "
            "another rank's trace. The traces may be of different steps, or of ranks in different "
            "process groups.",
            meetings.matched, meetings.collectives)}};
  }
  Arrivals result{arrivals_in(devices, meetings)};
  result.slow = slow_rank(devices, meetings, result.devices);
  if (meetings.matched < meetings.collectives) {
    result.notes.push_back(fmt::format(
        "The waiting leaves out {} of {} collectives, which were found in no other rank's trace.",
        meetings.collectives - meetings.matched, meetings.collectives));
  }
  if (const int world = devices[0].world_size; world > ranks) {
    result.notes.push_back(fmt::format(
        "These are {} of the job's {} ranks. A slow rank may be among the others.", ranks, world));
  }
  return result;
}

}  // namespace overlap
