#include "bench/trace/device_time.hpp"

#include <fmt/format.h>

namespace overlap {

namespace {

std::vector<Span> spans_of(const std::vector<Kernel>& kernels) {
  std::vector<Span> spans;
  for (const Kernel& each : kernels) spans.push_back(each.span);
  return spans;
}

void count_kernels(const GpuTrace& trace, const DeviceActivity& device, DeviceTime& time) {
  std::map<std::pair<TextId, bool>, KernelUse> uses;
  for (const Kernel& kernel : device.kernels) {
    time.kernels += kernel.is_copy ? 0U : 1U;
    time.nccl_kernels += kernel.is_nccl ? 1U : 0U;
    time.comm_kernels += kernel.is_comm() && !kernel.is_copy ? 1U : 0U;
    const auto add_to = [&](Tally& tally) {
      tally = {tally.count + 1, add_lengths(tally.time, kernel.span.length())};
    };
    KernelUse& use = uses[{kernel.name, kernel.is_comm()}];
    use.sign = kernel.sign;
    add_to(use.all);
    if (time.is_in_step(kernel.span.begin)) add_to(use.in_steps);
  }
  for (const auto& [key, use] : uses) time.uses[{trace.texts[key.first], key.second}] = use;
}

}  // namespace

DeviceLabel label_of(const GpuTrace& trace, const DeviceId& id, const std::string& file) {
  const auto model = trace.device_names.find(id.device);
  const std::optional<int> own_rank = trace.devices.at(id).rank;
  return {file, trace.profiler, own_rank ? own_rank : trace.rank, id,
          model == trace.device_names.end() ? "" : model->second};
}

std::string device_name(const DeviceLabel& label) {
  if (label.rank) return fmt::format("rank {} (GPU {})", *label.rank, label.id.device);
  if (!label.id.source.empty()) return fmt::format("GPU {} ({})", label.id.device, label.id.source);
  if (label.id.process != 0)
    return fmt::format("GPU {} (pid {})", label.id.device, label.id.process);
  return fmt::format("GPU {} ({})", label.id.device, label.file.substr(label.file.rfind('/') + 1));
}

Lanes::Lanes(const DeviceActivity& device)
    : compute(busy_time(device, false)),
      comm(busy_time(device, true)),
      exposed(comm.without(compute)),
      copies(SpanSet(spans_of(device.copies)).without(compute).without(comm)) {}

TimeSplit Lanes::within(Span window) const {
  return {.span = window.length(),
          .comm = comm.shared_with(window),
          .compute = compute.shared_with(window),
          .both = comm.shared_with(window) - exposed.shared_with(window),
          .copies = copies.shared_with(window)};
}

bool DeviceTime::is_in_step(Ns moment) const {
  const auto after = std::ranges::upper_bound(
      steps, moment, {}, [](const StepTime& step) { return step.window.span.begin; });
  return after != steps.begin() && moment < after[-1].window.span.end;
}

std::string comm_name(const std::vector<DeviceTime>& devices) {
  const auto only_nccl = [](const DeviceTime& device) {
    return std::ranges::all_of(device.calls, &TracedCollective::is_nccl);
  };
  return std::ranges::all_of(devices, only_nccl) ? "NCCL" : "communication";
}

std::vector<DeviceTime> device_times(const GpuTrace& trace, const std::string& file) {
  std::vector<DeviceTime> times;
  for (const auto& [id, device] : trace.devices) {
    const Lanes lanes(device);
    DeviceTime time{.label = label_of(trace, id, file),
                    .world_size = trace.world_size,
                    .marked_steps = marked_steps(trace, id),
                    .origin = trace.origin,
                    .window = device.kernels.front().span};
    for (const Kernel& kernel : device.kernels)
      time.window.end = std::max(time.window.end, kernel.span.end);
    time.time = lanes.within(time.window);
    for (const StepWindow& step : step_windows(trace, id))
      time.steps.push_back({step, lanes.within(step.span)});
    time.calls = calls_of(trace, device, lanes.compute);
    time.uncounted = uncounted_streams(trace, device, time.time.span);
    count_kernels(trace, device, time);
    times.push_back(std::move(time));
  }
  return times;
}

}  // namespace overlap
