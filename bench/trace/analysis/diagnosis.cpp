#include "bench/trace/analysis/diagnosis.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <set>

#include "harness/base/algorithms.hpp"
#include "harness/base/statistics.hpp"

namespace overlap {
namespace {

struct CollectiveRun {
  Span span;
  std::size_t name_hash = 0;
};

using RunsByGroup = std::map<std::string, std::vector<CollectiveRun>>;

/// As they end. Other libraries' signals and barriers need not end together, and are left out.
RunsByGroup runs_of(const DeviceTime& device) {
  RunsByGroup groups;
  for (const TracedCollective& call : device.calls) {
    const std::string& kind = call.message.kind;
    if (call.is_nccl || kind.starts_with("all-") || kind == "reduce-scatter")
      groups[call.group].push_back({call.span, call.name_hash});
  }
  for (auto& [group, runs] : groups)
    sort_by(runs, [](const CollectiveRun& run) { return run.span.end; });
  return groups;
}

/// One rank's side of one process group.
struct Member {
  std::size_t device;
  const std::vector<CollectiveRun>* runs;
  Ns origin = 0;         // of its clock, against the first member's
  double offset_us = 0;  // what its clock is ahead by
  std::size_t next = 0;  // runs before this are used or passed

  double end_us(const CollectiveRun& run, const CollectiveRun& reference) const {
    return to_us(run.span.end - reference.span.end + origin) - offset_us;
  }
};

/// Hosts' clocks differ. Where two ranks ran the same sequence, its ends show by how much.
double clock_offset_us(const Member& member, const Member& reference) {
  if (!std::ranges::equal(*member.runs, *reference.runs, {}, &CollectiveRun::name_hash,
                          &CollectiveRun::name_hash))
    return 0;
  std::vector<double> offsets;
  for (std::size_t i = 0; i < member.runs->size(); ++i)
    offsets.push_back(member.end_us((*member.runs)[i], (*reference.runs)[i]));
  return median(offsets);
}

/// The member's run that has the same name and ends nearest, if it ends near enough.
const CollectiveRun* find_partner(Member& member, const CollectiveRun& wanted) {
  constexpr double kSlackUs = 100;
  constexpr double kSlackShare = 0.25;
  constexpr std::size_t kMostCandidates = 64;
  const std::vector<CollectiveRun>& runs = *member.runs;
  const double reach_us = kSlackUs + kSlackShare * to_us(wanted.span.length());
  while (member.next < runs.size() && member.end_us(runs[member.next], wanted) < -reach_us)
    ++member.next;
  const CollectiveRun* best = nullptr;
  for (std::size_t i = member.next; i < std::min(runs.size(), member.next + kMostCandidates); ++i) {
    const double apart_us = std::abs(member.end_us(runs[i], wanted));
    const double shorter_us = to_us(std::min(wanted.span.length(), runs[i].span.length()));
    if (runs[i].name_hash == wanted.name_hash && apart_us <= kSlackUs + kSlackShare * shorter_us &&
        (best == nullptr || apart_us < std::abs(member.end_us(*best, wanted))))
      best = &runs[i];
  }
  if (best != nullptr) member.next = static_cast<std::size_t>(best - runs.data()) + 1;
  return best;
}

void add_collective(const std::vector<Member>& members, const std::vector<Ns>& lengths,
                    std::vector<Arrival>& arrivals) {
  std::vector<Ns> shortest = lengths;
  std::ranges::sort(shortest);
  for (std::size_t i = 0; i < members.size(); ++i) {
    Arrival& arrival = arrivals[members[i].device];
    ++arrival.collectives;
    arrival.nccl_us += to_us(lengths[i]);
    arrival.waited_us += to_us(lengths[i] - shortest[0]);
    if (lengths[i] >= shortest[1]) continue;
    ++arrival.last;
    arrival.held_up_us += to_us(shortest[1] - shortest[0]);
  }
}

void add_group(std::vector<Member>& members, const std::vector<DeviceTime>& devices,
               std::vector<Arrival>& arrivals) {
  const DeviceTime& first = devices[members[0].device];
  for (Member& member : members) {
    const DeviceTime& device = devices[member.device];
    member.origin = device.origin - first.origin;
    if (device.label.file != first.label.file || device.label.id.source != first.label.id.source)
      member.offset_us = clock_offset_us(member, members[0]);
  }
  for (const CollectiveRun& run : *members[0].runs) {
    std::vector<Ns> lengths = {run.span.length()};
    for (std::size_t i = 1; i < members.size(); ++i) {
      if (const CollectiveRun* const partner = find_partner(members[i], run))
        lengths.push_back(partner->span.length());
    }
    if (lengths.size() == members.size()) add_collective(members, lengths, arrivals);
  }
}

bool repeats_a_rank(const std::vector<DeviceTime>& devices) {
  std::set<std::pair<int, DeviceId>> seen;
  return std::ranges::any_of(devices, [&](const DeviceTime& device) {
    return device.label.rank && !seen.emplace(*device.label.rank, device.label.id).second;
  });
}

constexpr double kWorthHidingPercent = 2;  // the least difference that is called anywhere else
constexpr double kNearlyAll = 0.99;
constexpr double kMuchIdlePercent = 20;
constexpr double kMuchWaitingPercent = 10;
// By chance, one of two ranks does half of the holding up.
constexpr double kStragglersShare = 2.0 / 3;

Lateness lateness_of(const std::vector<Arrival>& arrivals) {
  Arrival all;
  for (const Arrival& each : arrivals) {
    all.nccl_us += each.nccl_us;
    all.waited_us += each.waited_us;
    all.held_up_us += each.held_up_us;
  }
  Lateness lateness{all.nccl_us > 0 ? percent(all.waited_us, all.nccl_us) : 0};
  lateness.matters = lateness.waiting_percent >= kMuchWaitingPercent;
  const auto worst = std::ranges::max_element(arrivals, {}, &Arrival::held_up_us);
  if (lateness.matters && worst->held_up_us > kStragglersShare * all.held_up_us)
    lateness.straggler = static_cast<std::size_t>(worst - arrivals.begin());
  return lateness;
}

}  // namespace

Arrivals find_arrivals(const std::vector<DeviceTime>& devices) {
  std::map<std::string, std::vector<Member>> groups;
  std::size_t kernels = 0;
  std::size_t ranks = 0;
  std::vector<RunsByGroup> all_runs;
  for (const DeviceTime& device : devices) all_runs.push_back(runs_of(device));
  for (std::size_t i = 0; i < devices.size(); ++i) {
    for (const auto& [group, runs] : all_runs[i]) {
      groups[group].push_back({i, &runs});
      kernels += runs.size();
    }
    ranks += all_runs[i].empty() ? 0U : 1U;
  }
  if (ranks == 0) return {};
  if (ranks == 1) {
    return {{},
            {"A collective's time includes waiting for other ranks. To tell the two apart, give a "
             "folder with every rank's trace."}};
  }
  if (repeats_a_rank(devices)) {
    return {{},
            {"Arrivals are not compared, since a rank has several traces. Give one for each "
             "rank, of the same steps, such as one iteration's folder."}};
  }
  Arrivals result{std::vector<Arrival>(devices.size())};
  for (auto& [group, members] : groups) {
    if (members.size() > 1) add_group(members, devices, result.devices);
  }
  std::size_t matched = 0;
  for (const Arrival& arrival : result.devices) matched += arrival.collectives;
  // A few would also match by chance in traces that have nothing to do with each other.
  if (2 * matched <= kernels) {
    return {{},
            {fmt::format("Arrivals are not compared: only {} of {} collectives end together "
                         "on all ranks. The traces may be of different steps, or of ranks in "
                         "different groups.",
                         matched, kernels)}};
  }
  if (matched < kernels) {
    result.notes.push_back(fmt::format(
        "Arrivals leave out {} of {} collectives, which do not end together on all ranks.",
        kernels - matched, kernels));
  }
  if (const int world = devices[0].world_size; static_cast<std::size_t>(world) > ranks) {
    result.notes.push_back(fmt::format(
        "These are {} of the job's {} ranks. One of the others may be later still.", ranks, world));
  }
  return result;
}

MeanGpu mean_of(const std::vector<TimeSplit>& times) {
  const auto share = [&](Ns time) { return to_us(time) / static_cast<double>(times.size()); };
  MeanGpu mean;
  for (const TimeSplit& time : times) {
    mean.span += share(time.span);
    mean.compute += share(time.compute);
    mean.comm += share(time.comm);
    mean.both += share(time.both);
    mean.exposed += share(time.pure_comm());
    mean.copies += share(time.copies);
    mean.idle += share(time.idle());
    mean.gain += share(time.most_gain());
  }
  return mean;
}

Diagnosis diagnose(const std::vector<DeviceTime>& devices, const std::vector<Arrival>& arrivals) {
  Diagnosis diagnosis;
  std::vector<TimeSplit> times;
  for (const DeviceTime& device : devices) {
    times.push_back(device.time);
    diagnosis.has_comm |= !device.calls.empty();
    diagnosis.may_miss_comm |= !device.uncounted.empty();
  }
  const MeanGpu& mean = diagnosis.mean = mean_of(times);
  diagnosis.worth_hiding = percent(mean.exposed, mean.span) >= kWorthHidingPercent;
  diagnosis.too_little_compute = mean.gain < kNearlyAll * mean.exposed;
  diagnosis.often_idle = percent(mean.idle, mean.span) > kMuchIdlePercent;
  if (!arrivals.empty()) diagnosis.lateness = lateness_of(arrivals);
  return diagnosis;
}

}  // namespace overlap
