#include "bench/trace/analysis/device_time.hpp"

#include <fmt/format.h>

#include "bench/trace/events/kernel_names.hpp"
#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

const TracedMessage& message_at(const GpuTrace& trace, int place) {
  return trace.messages[static_cast<std::size_t>(place)];
}

/// Before 2024, only the host's annotation has the size, and nothing has the group's.
TracedMessage annotated_message(const GpuTrace& trace, const Operator& op) {
  const std::string& name = trace.texts[op.name];
  TracedMessage message{.kind = collective_named(name), .side = side_named(name)};
  std::vector<Extents> shapes = input_shapes(trace.texts[op.shapes]);
  const std::vector<std::string> types = input_types(trace.texts[op.types]);
  const auto type = shapes.empty() || types.empty() ? std::nullopt : element_type(types[0]);
  if (!type) return message;
  message.dtype = type->dtype;
  message.ranks = trace.world_size;
  message.ranks_assumed = trace.world_size > 2;
  const bool gathers = message.kind == "all-gather";
  if (gathers) shapes[0].push_back(trace.world_size);
  if (!gathers || trace.world_size > 0) message.bytes = tensor_bytes(shapes[0], type->bytes);
  return message;
}

TracedMessage recorded_message(const GpuTrace& trace, const DeviceActivity& device,
                               const Kernel& kernel) {
  if (kernel.message != kNoMessage) return message_at(trace, kernel.message);
  const Operator* annotation = nullptr;
  for (const Operator* op = trace.operator_at(kernel.op); op != nullptr;
       op = trace.operator_at(op->parent)) {
    if (op->message != kNoMessage) return message_at(trace, op->message);
    if (annotation == nullptr && trace.texts[op->name].starts_with(kCommPrefix)) annotation = op;
  }
  if (annotation != nullptr) return annotated_message(trace, *annotation);
  if (kernel.range < 0) return {};
  return {collective_named(
      trace.texts[device.comm_ranges[static_cast<std::size_t>(kernel.range)].name])};
}

/// Whether `next` goes on with the collective of `last`, the piece before it on its stream.
bool continues(const GpuTrace& trace, const Kernel& last, const Kernel& next) {
  if ((last.is_nccl && next.is_nccl) || next.on_host) return false;
  if (last.range >= 0 || next.range >= 0) return last.range == next.range;
  if (last.message == kNoMessage || next.message == kNoMessage ||
      message_at(trace, last.message) != message_at(trace, next.message))
    return false;
  if (last.external_id != kNoId) return last.external_id == next.external_id;
  return last.span.end >= next.span.begin;
}

/// By start. A step may be marked on each stream.
std::vector<StepWindow> marks_of(const GpuTrace& trace, const DeviceId& id, bool on_gpu) {
  std::map<std::int64_t, Span> spans;
  for (const StepMark& mark : trace.steps) {
    if (mark.on_gpu == on_gpu && mark.process == id.process)
      widen(spans.try_emplace(mark.number, kNever).first->second, mark.span);
  }
  std::vector<StepWindow> marks;
  for (const auto& [number, span] : spans) marks.push_back({number, span});
  sort_by(marks, [](const StepWindow& mark) { return mark.span.begin; });
  return marks;
}

/// From the first to the last kernel of each mark. A side stream that prefetches while the main
/// one still runs the step before does not start a step.
std::vector<StepWindow> work_of(const GpuTrace& trace, const DeviceId& id) {
  std::vector<StepWindow> marks = marks_of(trace, id, false);
  const bool by_launch = !marks.empty() && !trace.launches.empty();
  if (!by_launch) {
    if (auto on_gpu = marks_of(trace, id, true); !on_gpu.empty()) marks = std::move(on_gpu);
  }
  std::vector<StepWindow> work;
  for (const StepWindow& mark : marks) work.push_back({mark.number, kNever});
  std::vector<Span> on_main(marks.size(), kNever);
  std::vector<Span> main_spans;
  const DeviceActivity& device = trace.devices.at(id);
  const TextId main = main_stream(device);
  for (const Kernel& kernel : device.kernels) {
    if (kernel.stream == main) main_spans.push_back(kernel.span);
    if (by_launch && kernel.launch < 0) continue;
    const Ns time = by_launch ? trace.issue_time(kernel) : kernel.span.begin;
    const auto after = std::ranges::upper_bound(
        marks, time, {}, [](const StepWindow& mark) { return mark.span.begin; });
    if (after == marks.begin() || time >= after[-1].span.end) continue;
    const auto step = static_cast<std::size_t>(after - marks.begin()) - 1;
    widen(work[step].span, kernel.span);
    if (kernel.stream == main) widen(on_main[step], kernel.span);
  }
  const SpanSet main_busy(std::move(main_spans));
  for (std::size_t i = 0; i < work.size(); ++i) {
    if (on_main[i] != kNever &&
        main_busy.shared_with(Span{work[i].span.begin, on_main[i].begin}) > 0)
      work[i].span.begin = on_main[i].begin;
  }
  std::erase_if(work, [](const StepWindow& step) { return step.span == kNever; });
  return work;
}

constexpr Ns kLeastShareOfSpan = 50;  // 2%
// Communication holds a few SMs for long, where compute fills the GPU or ends soon.
constexpr Ns kLeastLengthNs = 100'000;
constexpr std::int64_t kMostBlocks = 64;

struct NameUse {
  std::size_t count = 0;
  Ns time = 0;
  std::int64_t blocks = 0;
  bool is_copy = false;
};

bool looks_like_comm(const std::string& name, const NameUse& use, bool on_side_stream) {
  if (use.is_copy) return is_peer_copy(name);
  const std::string function = function_name(name);
  // torch.compile names a fused kernel after the collectives around it.
  if (function.starts_with("triton_") || function.starts_with("at::") ||
      function.starts_with("aten::"))
    return false;
  if (mentions(function, {"allreduce", "allgather", "reducescatter", "alltoall", "all2all",
                          "sendrecv", "p2p", "rdma", "shmem", "collective"}))
    return true;
  const bool computes =
      mentions(function,
               {"gemm", "matmul", "conv", "attention", "attn", "flash", "norm", "cutlass", "cublas",
                "cudnn", "elementwise", "fusion", "embedding", "adam", "cast", "layout", "cub"});
  return on_side_stream && !computes && use.blocks <= kMostBlocks &&
         use.time >= kLeastLengthNs * static_cast<Ns>(use.count);
}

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

/// In order and apart. Empty where the profile marks no steps.
std::vector<StepWindow> step_windows(const GpuTrace& trace, const DeviceId& id) {
  std::vector<StepWindow> windows = work_of(trace, id);
  sort_by(windows, [](const StepWindow& step) { return step.span.begin; });
  for (std::size_t i = 1; i < windows.size(); ++i) {
    StepWindow& before = windows[i - 1];
    before.reaches_next =
        windows[i].number > before.number && windows[i].number - 1 == before.number;
    if (before.reaches_next || before.span.end > windows[i].span.begin)
      before.span.end = windows[i].span.begin;
  }
  return windows;
}

/// By start.
std::vector<TracedCollective> calls_of(const GpuTrace& trace, const DeviceActivity& device,
                                       const SpanSet& compute) {
  std::vector<TracedCollective> calls;
  std::vector<std::vector<Span>> pieces;
  std::map<TextId, std::pair<const Kernel*, std::size_t>> last_on_stream;
  std::map<std::int64_t, std::size_t> place_of_copies;
  for (const Kernel& kernel : device.kernels) {
    if (!kernel.is_comm()) continue;
    auto& [last, place] = last_on_stream[kernel.stream];
    // The copies of one collective can go to each peer on a stream of their own.
    const bool is_known_copy =
        kernel.is_copy && kernel.message != kNoMessage && kernel.external_id != kNoId;
    if (is_known_copy && place_of_copies.contains(kernel.external_id)) {
      place = place_of_copies[kernel.external_id];
    } else if (last == nullptr || !continues(trace, *last, kernel)) {
      const std::string& name = trace.texts[kernel.name];
      place = calls.size();
      calls.push_back({.span = kernel.span,
                       .issued = trace.issue_time(kernel),
                       .message = recorded_message(trace, device, kernel),
                       .group = trace.texts[kernel.group],
                       .name_hash = std::hash<std::string>()(name),
                       .on_host = kernel.on_host});
      if (std::string& kind = calls.back().message.kind; kind.empty())
        kind = collective_named(name);
      pieces.emplace_back();
    }
    last = &kernel;
    if (is_known_copy) place_of_copies[kernel.external_id] = place;
    TracedCollective& call = calls[place];
    call.span.end = std::max(call.span.end, kernel.span.end);
    call.blocks = std::max(call.blocks, kernel.blocks);
    call.is_nccl |= kernel.is_nccl;
    pieces[place].push_back(kernel.span);
  }
  std::vector<SpanSet> exposed;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const SpanSet busy(std::move(pieces[i]));
    calls[i].time = busy.length();
    exposed.push_back(busy.without(compute));
  }
  const std::vector<double> shares = shares_us(exposed);
  for (std::size_t i = 0; i < calls.size(); ++i) calls[i].exposed_us = shares[i];
  return calls;
}

/// One for each stream in which that is a noticeable part of `span`.
std::vector<Uncounted> uncounted_streams(const GpuTrace& trace, const DeviceActivity& device,
                                         Ns span) {
  std::map<TextId, std::map<TextId, NameUse>> streams;
  for (const auto* const list : {&device.kernels, &device.copies}) {
    for (const Kernel& each : *list) {
      if (each.is_comm()) continue;
      NameUse& use = streams[each.stream][each.name];
      use = {use.count + 1, add_lengths(use.time, each.span.length()),
             std::max(use.blocks, each.blocks), each.is_copy};
    }
  }
  const TextId main = main_stream(device);
  std::vector<Uncounted> found;
  for (const auto& [stream, uses] : streams) {
    Uncounted work{trace.texts[stream], ""};
    Ns longest = 0;
    for (const auto& [name, use] : uses) {
      if (!looks_like_comm(trace.texts[name], use, stream != main)) continue;
      work.time = add_lengths(work.time, use.time);
      if (use.time > longest) work.function = function_name(trace.texts[name]);
      longest = std::max(longest, use.time);
    }
    if (work.time > span / kLeastShareOfSpan) found.push_back(std::move(work));
  }
  return found;
}

}  // namespace

std::size_t marked_steps(const GpuTrace& trace, const DeviceId& id) {
  return std::max(marks_of(trace, id, false).size(), marks_of(trace, id, true).size());
}

void keep_whole_steps(GpuTrace& trace) {
  std::int64_t last_whole = INT64_MAX;
  std::map<DeviceId, std::vector<StepWindow>> steps;
  for (const auto& [id, device] : trace.devices) {
    const std::vector<StepWindow>& own = steps[id] = step_windows(trace, id);
    last_whole = own.size() < 2 ? -1 : std::min(last_whole, own[own.size() - 2].number);
    if (last_whole < 0 || own.front().number > last_whole) break;
  }
  const bool has_whole = std::ranges::all_of(steps, [&](const auto& entry) {
    return !entry.second.empty() && entry.second.front().number <= last_whole;
  });
  trace.notes.push_back(fmt::format(
      "XLA's converter cut it off at its limit of events. {} For all of it, give the .xplane.pb.",
      has_whole ? fmt::format("Its whole steps are used, up to step {}.", last_whole)
                : "It marks no whole step, so the figures may be those of a part of one."));
  if (!has_whole) return;
  for (auto& [id, device] : trace.devices) {
    const auto cut = std::ranges::find_if(
        steps[id], [&](const StepWindow& step) { return step.number > last_whole; });
    if (cut == steps[id].end()) continue;
    const Ns end = std::max(cut->span.begin, device.kernels.front().span.begin + 1);
    for (auto* const list : {&device.kernels, &device.copies})
      std::erase_if(*list, [&](const Kernel& each) { return each.span.begin >= end; });
  }
  std::erase_if(trace.steps, [&](const StepMark& mark) { return mark.number > last_whole; });
}

DeviceLabel label_of(const GpuTrace& trace, const DeviceId& id, const std::string& file) {
  const auto model = trace.device_names.find(id.device);
  const std::optional<int> own_rank = trace.devices.at(id).rank;
  return {file, trace.profiler, own_rank ? own_rank : trace.rank, id,
          model == trace.device_names.end() ? "" : model->second};
}

std::string device_name(const DeviceLabel& label) {
  if (label.profiler == Profiler::pytorch_on_cpus)
    return label.rank ? fmt::format("rank {}", *label.rank) : label.file;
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

const StepTime* DeviceTime::step_at(Ns moment) const {
  const auto after = std::ranges::upper_bound(
      steps, moment, {}, [](const StepTime& step) { return step.window.span.begin; });
  return after != steps.begin() && moment < after[-1].window.span.end ? &after[-1] : nullptr;
}

bool is_on_cpus(const std::vector<DeviceTime>& devices) {
  return std::ranges::any_of(devices, [](const DeviceTime& device) {
    return device.label.profiler == Profiler::pytorch_on_cpus;
  });
}

const char* unit_name(const std::vector<DeviceTime>& devices) {
  return is_on_cpus(devices) ? "rank" : "GPU";
}

std::string comm_name(std::span<const DeviceTime> devices) {
  const auto only_nccl = [](const DeviceTime& device) {
    return std::ranges::all_of(device.calls, &TracedCollective::is_nccl);
  };
  const auto only_gloo = [](const DeviceTime& device) {
    return std::ranges::all_of(device.uses, [](const auto& entry) {
      const auto& [name, is_comm] = entry.first;
      return !is_comm || name.starts_with("gloo:");
    });
  };
  if (std::ranges::all_of(devices, only_nccl)) return "NCCL";
  return std::ranges::all_of(devices, only_gloo) ? "Gloo" : "communication";
}

std::vector<DeviceTime> device_times(const GpuTrace& trace, const std::string& file) {
  std::vector<DeviceTime> times;
  for (const auto& [id, device] : trace.devices) {
    Lanes lanes(device);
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
    time.exposed = std::move(lanes.exposed);
    times.push_back(std::move(time));
  }
  return times;
}

}  // namespace overlap
