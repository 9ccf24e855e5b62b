#include "bench/trace/readers/mending.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/trace/events/kernel_names.hpp"
#include "harness/base/algorithms.hpp"
#include "harness/base/errors.hpp"

namespace overlap {
namespace {

constexpr Ns kSecond = 1'000'000'000;

/// CUPTI writes 0 for a time that it lost. A trace may also begin at 0, but then it goes on soon,
/// or is XLA's, which counts from its first event.
std::size_t drop_lost_times(DeviceActivity& device, Profiler profiler) {
  constexpr Ns kYear = kSecond * 3600 * 24 * 365;
  Ns first = kMostNs;
  Ns last = 0;
  for (const Kernel& kernel : device.kernels) {
    if (kernel.span.begin > 0) first = std::min(first, kernel.span.begin);
    last = std::max(last, kernel.span.begin);
  }
  const auto is_lost = [&](const Kernel& each) {
    if (each.span.begin > 0) return each.span.begin < kYear && last > 10 * kYear;
    return each.span == Span{} ||
           (profiler != Profiler::xla && first != kMostNs && first - each.span.begin >= kSecond);
  };
  std::erase_if(device.copies, is_lost);
  return std::erase_if(device.kernels, is_lost);
}

struct Overruns {
  std::size_t out_of_order = 0;
  std::size_t clipped = 0;
  std::size_t half_covered = 0;  // by a next kernel that may be another process's
};

/// A process numbers its launches, and a stream starts them in that order.
bool is_in_order_of_launch(const std::vector<Kernel*>& stream) {
  return stream.front()->correlation != kNoId &&
         std::ranges::is_sorted(stream, {}, &Kernel::correlation);
}

/// A stream's kernels end in order, so one that far outlasts the next is clipped. Kernels of one
/// launch are a graph's branches, which run side by side. A kernel that only starts early is a
/// dependent launch, unless the stream mixes the kernels of several processes.
void clip_stream(const std::vector<Kernel*>& stream, Overruns& overruns) {
  constexpr Ns kRoundingNs = 1000;
  constexpr Ns kMostOverrunNs = 100'000;
  constexpr std::size_t kMostOutlasted = 3;
  const bool is_in_order = is_in_order_of_launch(stream);
  // Backwards, so that each is held against one that is already mended.
  std::size_t later = stream.size();  // the first that starts after it
  for (std::size_t i = stream.size() - 1; i-- > 0;) {
    Kernel& kernel = *stream[i];
    if (stream[i + 1]->span.begin > kernel.span.begin) later = i + 1;
    if (later == stream.size()) continue;
    const Kernel& next = *stream[later];
    if (kernel.correlation != kNoId && kernel.correlation == next.correlation) continue;
    const Ns overrun = kernel.span.end - next.span.end;
    if (overrun <= kRoundingNs) {
      const Ns shared = kernel.span.end - next.span.begin;
      const bool is_dependent = is_in_order && kernel.name != next.name;
      if (!is_dependent && shared > std::max(kRoundingNs, kernel.span.length() / 2))
        ++overruns.half_covered;
      continue;
    }
    ++overruns.out_of_order;
    const bool outlasts_several = i + kMostOutlasted < stream.size() &&
                                  stream[i + kMostOutlasted]->span.end < kernel.span.end;
    if (overrun <= kMostOverrunNs && !outlasts_several) continue;
    kernel.span.end = next.span.begin;
    ++overruns.clipped;
  }
}

std::size_t clip_overruns(DeviceActivity& device, std::vector<std::string>& notes) {
  std::map<TextId, std::vector<Kernel*>> streams;
  for (auto* const list : {&device.kernels, &device.copies}) {
    for (Kernel& each : *list) {
      if (each.has_own_stream) streams[each.stream].push_back(&each);
    }
  }
  Overruns overruns;
  for (auto& [name, stream] : streams) {
    sort_by(stream, [](const Kernel* each) { return each->span.begin; });
    clip_stream(stream, overruns);
  }
  // A profiler garbles a record now and then, but not one in ten.
  constexpr std::size_t kRarely = 10;
  if (overruns.out_of_order >= kRarely && overruns.out_of_order > device.kernels.size() / kRarely) {
    throw InputError(fmt::format(
        "{} of one GPU's {} kernels outlast the next of their stream, so it seems to merge several "
        "processes; give each rank's own file, or from Nsight Systems the SQLite export",
        overruns.out_of_order, device.kernels.size()));
  }
  if (overruns.half_covered >= kRarely && overruns.half_covered > device.kernels.size() / kRarely) {
    notes.push_back(fmt::format(
        "{} of one GPU's {} kernels run mostly beside the next of their own stream. Unless the job "
        "uses programmatic dependent launch, the file merges several ranks and {}; give each "
        "rank's own file, or from Nsight Systems the SQLite export.",
        overruns.half_covered, device.kernels.size(), kFiguresAreWrong));
  }
  return overruns.clipped;
}

/// As when a job meets on the host long before it uses its GPU, or after.
void drop_host_calls_outside_gpu_work(DeviceActivity& device) {
  Span work = kNever;
  for (const Kernel& kernel : device.kernels) {
    if (!kernel.on_host) widen(work, kernel.span);
  }
  if (work.begin > work.end) return;
  std::erase_if(device.kernels, [&](const Kernel& each) {
    return each.span.end < work.begin || each.span.begin > work.end;
  });
}

/// Without its launch, only equal names tell a repeated kernel from the next one of a graph. XLA's
/// launches do not say which are graphs.
bool repeats_launch(const GpuTrace& trace, const Kernel& first, const Kernel& again) {
  if (first.correlation != again.correlation || again.correlation == kNoId) return false;
  return again.launch < 0 || trace.profiler == Profiler::xla
             ? first.name == again.name
             : !trace.launches[static_cast<std::size_t>(again.launch)].is_graph;
}

}  // namespace

void mend_times(GpuTrace& trace) {
  std::size_t clipped = 0;
  for (auto& [id, device] : trace.devices) {
    trace.unread_kernels += drop_lost_times(device, trace.profiler);
    drop_host_calls_outside_gpu_work(device);
    sort_by(device.kernels, [](const Kernel& each) { return each.span.begin; });
    clipped += clip_overruns(device, trace.notes);
  }
  std::erase_if(trace.devices, [](const auto& entry) { return entry.second.kernels.empty(); });
  if (trace.unread_kernels > 0) {
    trace.notes.push_back(counted(trace.unread_kernels, "kernel") +
                          " left out for lack of a time, a device or a name.");
  }
  if (clipped > 0) {
    trace.notes.push_back(counted(clipped, "kernel") +
                          " clipped at the start of the next: the recorded duration overran later "
                          "kernels of the same stream.");
  }
}

void move_copy_kernels(GpuTrace& trace) {
  const auto copies = [&](const Kernel& kernel) {
    return !kernel.is_comm() && is_copy_kernel(trace.texts[kernel.name]);
  };
  for (auto& [id, device] : trace.devices) {
    if (std::ranges::all_of(device.kernels, copies)) continue;  // a device needs a kernel
    for (const Kernel& kernel : device.kernels) {
      if (copies(kernel)) device.copies.emplace_back(kernel).is_copy = true;
    }
    std::erase_if(device.kernels, copies);
  }
}

void start_dependent_launches_late(GpuTrace& trace) {
  for (auto& [id, device] : trace.devices) {
    std::map<TextId, const Kernel*> last_on_stream;
    bool has_moved = false;
    for (Kernel& kernel : device.kernels) {
      if (!kernel.has_own_stream) continue;
      const Kernel*& last = last_on_stream[kernel.stream];
      if (last != nullptr && kernel.span.end < last->span.end) continue;  // a graph's other branch
      if (last != nullptr && kernel.span.begin < last->span.end &&
          (last->is_comm() || kernel.is_comm())) {
        kernel.span.begin = last->span.end;
        has_moved = true;
      }
      last = &kernel;
    }
    if (has_moved) sort_by(device.kernels, [](const Kernel& each) { return each.span.begin; });
  }
}

void refuse_repeated_launches(const GpuTrace& trace) {
  constexpr std::size_t kLeastRepeats = 10;
  for (const auto& [id, device] : trace.devices) {
    std::vector<const Kernel*> kernels;
    for (const Kernel& kernel : device.kernels) kernels.push_back(&kernel);
    std::ranges::sort(kernels, {}, &Kernel::correlation);
    std::size_t launches = 0;
    std::size_t repeated = 0;
    for (auto first = kernels.begin(); first != kernels.end(); ++launches) {
      const auto end = std::ranges::upper_bound(first, kernels.end(), (*first)->correlation, {},
                                                &Kernel::correlation);
      const auto repeats = [&](const Kernel* each) {
        return repeats_launch(trace, **first, *each);
      };
      if (end - first > 1 && std::all_of(first + 1, end, repeats)) ++repeated;
      first = end;
    }
    if (repeated < kLeastRepeats || 2 * repeated < launches) continue;
    throw InputError(fmt::format(
        "{} of one GPU's {} launches have several kernels outside CUDA graphs, so it merges "
        "several "
        "processes; give each rank's own file, or from Nsight Systems the SQLite export",
        repeated, launches));
  }
}

}  // namespace overlap
