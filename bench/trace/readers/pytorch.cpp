#include "bench/trace/readers/pytorch.hpp"

#include <algorithm>

#include "bench/trace/events/gpu_trace.hpp"
#include "bench/trace/events/kernel_names.hpp"
#include "bench/trace/events/marks.hpp"
#include "bench/trace/readers/host_work.hpp"
#include "harness/base/errors.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

/// `word` is in lower case.
bool is(std::string_view category, std::string_view word) {
  return std::ranges::equal(category, word, [](char a, char b) {
    return (a >= 'A' && a <= 'Z' ? a + ('a' - 'A') : a) == b;
  });
}

/// A JSON array in one spelling, however the file was laid out.
void append_array(std::string& text, std::string_view array, std::string_view comma) {
  for (const char letter : array) {
    if (letter == ',')
      text += comma;
    else if (static_cast<unsigned char>(letter) > ' ')
      text += letter;
  }
}

std::optional<int> small_id(std::optional<std::int64_t> id) {
  return id && *id >= 0 && *id <= 1 << 30 ? std::optional(static_cast<int>(*id)) : std::nullopt;
}

}  // namespace

void PytorchEvents::add(const ChromeEvent& event) {
  if (event.phase != "X") return;
  const std::string_view category = event.category;
  if (category == "cpu_op" || category == "Operator" || category == "user_annotation") {
    add_operator(event, category == "user_annotation");
  } else if (category == "cuda_runtime" || category == "Runtime" || category == "cuda_driver") {
    add_launch(event);
  } else if (is(category, "kernel")) {
    add_device_work(event, true);
  } else if (category == "gpu_memcpy" || category == "gpu_memset" || category == "Memcpy" ||
             category == "Memset") {
    add_device_work(event, false);
  } else if (category == "gpu_user_annotation") {
    add_gpu_annotation(event);
  } else if (event.pid != "CPU functions") {  // the profiler that came before
    return;
  }
  recognised_ = true;
}

/// A merged file repeats device numbers, so until finish a device is known by its rank or pid too.
DeviceActivity* PytorchEvents::device_of(const ChromeEvent& event) {
  const auto number =
      small_id(event.args.device.empty() ? last_number(event.pid) : parse_id(event.args.device));
  if (!number) return nullptr;
  const auto rank = small_id(parse_id(event.args.rank));
  DeviceActivity& device = trace_.devices[{*number, rank ? *rank + 1 : 0, std::string(event.pid)}];
  device.rank = rank;
  return &device;
}

int PytorchEvents::message_of(const ChromeEvent& event) {
  const ChromeEvent::Args& args = event.args;
  if (args.collective.empty()) return kNoMessage;
  TracedMessage message{.kind = collective_named(args.collective),
                        .ranks = small_id(parse_id(args.group_size)).value_or(0),
                        .side = side_named(args.collective)};
  const std::int64_t in = parse_id(args.in_elements).value_or(-1);
  const std::int64_t out = parse_id(args.out_elements).value_or(-1);
  const std::int64_t elements = std::max(in, out);
  if (message.kind == "all-to-all" && in >= 0 && out >= 0)
    message.set_all_to_all_sides(static_cast<Bytes>(in), static_cast<Bytes>(out));
  message.peer = small_id(parse_id(args.source_rank.empty() ? args.target_rank : args.source_rank))
                     .value_or(kNoPeer);
  if (const auto type = element_type(args.dtype)) {
    message.bytes = tensor_bytes(Extents{elements}, type->bytes);
    message.dtype = type->dtype;
  }
  return trace_.add_message(std::move(message));
}

void PytorchEvents::add_device_work(const ChromeEvent& event, bool is_kernel) {
  const auto span = event.span();
  DeviceActivity* const device = span ? device_of(event) : nullptr;
  if (!span || device == nullptr) {
    trace_.unread_kernels += is_kernel ? 1 : 0;
    return;
  }
  const ChromeEvent::Args& args = event.args;
  Kernel kernel{.span = *span,
                .name = trace_.texts.add(event.name),
                .stream = trace_.texts.add(args.stream.empty() ? event.tid : args.stream),
                .blocks = blocks_in(args.grid),
                .correlation = parse_id(args.correlation).value_or(kNoId),
                .external_id = parse_id(args.external_id).value_or(kNoId),
                .message = message_of(event),
                .has_own_stream = !args.stream.empty(),
                .is_copy = !is_kernel};
  scratch_ = args.group_name;
  append_array(scratch_, args.group_ranks, ",");
  kernel.group = trace_.texts.add(scratch_);
  if (is_kernel && detail_ == Detail::operators) {
    scratch_.clear();
    append_array(scratch_, args.grid, ",");
    scratch_ += ' ';
    append_array(scratch_, args.block, ",");
    kernel.geometry = trace_.texts.add(scratch_);
  }
  (is_kernel ? device->kernels : device->copies).push_back(kernel);
}

void PytorchEvents::add_step(const ChromeEvent& event, bool on_gpu) {
  const auto span = event.span();
  const auto number = last_number(event.name);
  if (span && number) trace_.steps.push_back({.span = *span, .number = *number, .on_gpu = on_gpu});
}

void PytorchEvents::add_gpu_annotation(const ChromeEvent& event) {
  if (event.name.starts_with(kStepPrefix)) add_step(event, true);
  const auto span = event.name.starts_with(kCommPrefix) ? event.span() : std::nullopt;
  if (DeviceActivity* const device = span ? device_of(event) : nullptr; span && device != nullptr) {
    const std::string_view stream = event.args.stream.empty() ? event.tid : event.args.stream;
    device->comm_ranges.push_back({*span, trace_.texts.add(stream), trace_.texts.add(event.name)});
  }
}

TextId PytorchEvents::array_text(std::string_view array) {
  scratch_.clear();
  append_array(scratch_, array, ", ");
  return trace_.texts.add(scratch_);
}

bool PytorchEvents::is_wanted(const ChromeEvent& event) {
  const std::string_view name = event.name;
  if (detail_ == Detail::operators || !event.args.collective.empty()) return true;
  if (name.starts_with("aten::"))
    return is_matrix_product(name) && products_[trace_.texts.add(event.tid)]++ < kMostProducts;
  return name.starts_with(kCommPrefix) || name.starts_with(kIssuePrefix) ||
         is_host_collective(name) || is_mark_of_a_framework(name);
}

void PytorchEvents::add_operator(const ChromeEvent& event, bool is_annotation) {
  const ChromeEvent::Args& args = event.args;
  const bool is_step = event.name.starts_with(kStepPrefix);
  if (is_step) add_step(event, false);
  const auto span = is_wanted(event) ? event.span() : std::nullopt;
  if (!span) return;
  const bool has_values =
      event.name.ends_with("convolution_backward") || event.name.starts_with(kIssuePrefix);
  trace_.operators.push_back({.span = *span,
                              .thread = trace_.texts.add(event.tid),
                              .name = trace_.texts.add(event.name),
                              .shapes = array_text(args.input_dims),
                              .types = array_text(args.input_types),
                              .strides = array_text(args.input_strides),
                              .values = has_values ? array_text(args.input_values) : 0,
                              .is_annotation = is_annotation || is_step,
                              .message = message_of(event),
                              .sequence = parse_id(args.sequence).value_or(kNoId),
                              .external_id = parse_id(args.external_id).value_or(kNoId)});
}

void PytorchEvents::add_launch(const ChromeEvent& event) {
  const auto time = parse_microseconds(event.ts);
  const auto correlation = parse_id(event.args.correlation);
  if (!time || !correlation) return;
  if (!launching_processes_.contains(event.pid)) launching_processes_.emplace(event.pid);
  // Most calls of the runtime only ask it something.
  if (!holds_any(event.name, {"Launch", "Memcpy", "Memset"})) return;
  trace_.launches.push_back({.time = *time,
                             .thread = trace_.texts.add(event.tid),
                             .is_graph = event.name.find("GraphLaunch") != event.name.npos,
                             .correlation = *correlation});
}

/// Gives each device its final id, and returns whether the file merges several processes.
bool PytorchEvents::settle_devices() {
  std::size_t busy = 0;
  bool renamed = launching_processes_.size() > 1;
  for (const auto& [id, device] : trace_.devices) {
    if (device.kernels.empty()) continue;
    ++busy;
    renamed |= device.rank || id.source != std::to_string(id.device);
  }
  if (launching_processes_.size() > std::max<std::size_t>(busy, 1)) {
    throw InputError(
        "it merges several processes, whose GPUs have the same numbers; give each rank's own file");
  }
  const bool merged = busy > 1 && renamed;
  std::map<DeviceId, DeviceActivity> settled;
  for (auto& [old, from] : trace_.devices) {
    DeviceId id{old.device};
    if (merged && from.rank) {
      id.source = "rank " + std::to_string(*from.rank);
    } else if (merged && old.source != std::to_string(old.device)) {
      id.source = "pid " + printable(old.source);
    }
    DeviceActivity& to = settled[id];
    if (to.kernels.empty()) std::swap(to, from);
    to.kernels.insert(to.kernels.end(), from.kernels.begin(), from.kernels.end());
    to.copies.insert(to.copies.end(), from.copies.begin(), from.copies.end());
    to.comm_ranges.insert(to.comm_ranges.end(), from.comm_ranges.begin(), from.comm_ranges.end());
  }
  trace_.devices = std::move(settled);
  return merged;
}

Trace PytorchEvents::finish(const ChromeHeader& header) {
  const bool has_kernels = std::ranges::any_of(
      trace_.devices, [](const auto& entry) { return !entry.second.kernels.empty(); });
  const auto has_operator = [&](auto is_named) {
    return std::ranges::any_of(trace_.operators,
                               [&](const Operator& op) { return is_named(trace_.texts[op.name]); });
  };
  if (!has_kernels && trace_.unread_kernels == 0) {
    if (!has_operator(is_host_collective) ||
        has_operator([](std::string_view name) { return name.starts_with(kCommPrefix); })) {
      throw InputError(
          "it is a PyTorch trace without GPU kernels, and not of a Gloo job; record one with "
          "torch.profiler.profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA])");
    }
    if (detail_ != Detail::operators)
      throw NeedsOperators("a trace of CPUs is read twice, so give it as a file and not in a pipe");
    trace_.profiler = Profiler::pytorch_on_cpus;
  }
  trace_.rank = header.rank;
  trace_.world_size = header.world_size;
  trace_.origin = header.origin;
  trace_.device_names = header.device_names;
  if (settle_devices()) {
    // Each process numbers its launches from 1, so they cannot be tied to kernels.
    trace_.launches.clear();
    trace_.operators.clear();
    trace_.steps.clear();
    trace_.rank.reset();
    trace_.notes.emplace_back(
        "The file merges several processes. Their GPUs are kept apart; for steps and shapes, give "
        "each rank's own file.");
  }
  add_host_work(trace_, header.process_groups == 1);
  return std::move(trace_);
}

}  // namespace overlap
