#include "bench/trace/device_time.hpp"

#include <fmt/format.h>

#include "harness/base/sort_by.hpp"

namespace overlap::inline trace {

DeviceLabel label_of(const GpuTrace& trace, const DeviceId& id, const std::string& file) {
  const auto model = trace.device_names.find(id.device);
  return {file, trace.profiler, trace.rank, id,
          model == trace.device_names.end() ? "" : model->second};
}

std::string device_name(const DeviceLabel& label) {
  if (label.rank) return fmt::format("rank {} (GPU {})", *label.rank, label.id.device);
  if (label.id.process != 0)
    return fmt::format("GPU {} (pid {})", label.id.device, label.id.process);
  return fmt::format("GPU {} ({})", label.id.device, label.file.substr(label.file.rfind('/') + 1));
}

std::vector<DeviceTime> device_times(const GpuTrace& trace, const std::string& file) {
  std::vector<DeviceTime> times;
  for (const auto& [id, device] : trace.devices) {
    const SpanSet comm = busy_time(device, true);
    const SpanSet compute = busy_time(device, false);
    DeviceTime time{.label = label_of(trace, id, file),
                    .world_size = trace.world_size,
                    .steps = trace.steps,
                    .kernels = device.kernels.size(),
                    .comm = comm.length(),
                    .compute = compute.length(),
                    .both = compute.shared_with(comm),
                    .origin = trace.origin};
    Span whole = device.kernels.front().span;
    for (const Kernel& kernel : device.kernels) {
      whole.end = std::max(whole.end, kernel.span.end);
      if (!kernel.is_nccl) continue;
      ++time.nccl_kernels;
      time.collectives[trace.texts[kernel.group]].push_back(
          {kernel.span, std::hash<std::string>()(trace.texts[kernel.name])});
    }
    for (auto& [group, runs] : time.collectives)
      sort_by(runs, [](const CollectiveRun& run) { return run.span.end; });
    time.span = whole.length();
    time.copies = SpanSet(device.copies).without(compute).without(comm).shared_with(whole);
    times.push_back(std::move(time));
  }
  return times;
}

}  // namespace overlap::inline trace
