#include "bench/trace/readers/pytorch.hpp"

#include <algorithm>

#include "harness/base/errors.hpp"
#include "harness/base/text.hpp"

namespace overlap::inline trace {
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
  } else if (event.pid != "CPU functions") {  // the profiler that came before
    return;
  }
  recognised_ = true;
}

void PytorchEvents::add_device_work(const ChromeEvent& event, bool is_kernel) {
  const auto span = event.span();
  const auto number = parse_id(event.args.device.empty() ? event.pid : event.args.device);
  if (!span || !number || *number < 0 || *number > 1 << 30) {
    unplaced_kernels_ += is_kernel ? 1 : 0;
    return;
  }
  DeviceActivity& device = trace_.devices[{static_cast<int>(*number)}];
  if (!is_kernel) return device.copies.push_back(*span);

  Kernel kernel{.span = *span,
                .name = trace_.texts.add(event.name),
                .is_nccl = is_nccl_kernel(event.name),
                .correlation = parse_id(event.args.correlation).value_or(kNoId),
                .external_id = parse_id(event.args.external_id).value_or(kNoId)};
  if (kernel.is_nccl) {
    scratch_ = event.args.group_name;
    append_array(scratch_, event.args.group_ranks, ",");
    kernel.group = trace_.texts.add(scratch_);
  } else if (detail_ == Detail::operators) {
    scratch_.clear();
    append_array(scratch_, event.args.grid, ",");
    scratch_ += ' ';
    append_array(scratch_, event.args.block, ",");
    kernel.geometry = trace_.texts.add(scratch_);
  }
  device.kernels.push_back(kernel);
}

void PytorchEvents::add_operator(const ChromeEvent& event, bool is_annotation) {
  const bool is_step = event.name.starts_with(kStepPrefix);
  trace_.steps += is_step ? 1 : 0;
  if (detail_ != Detail::operators) return;
  const auto span = event.span();
  if (!span) return;
  scratch_.clear();
  append_array(scratch_, event.args.input_dims, ", ");
  trace_.operators.push_back(
      {.span = *span,
       .thread = trace_.texts.add(event.tid),
       .name = trace_.texts.add(event.name),
       .shapes = trace_.texts.add(scratch_),
       .types = event.name == kGradientOperator ? trace_.texts.add(event.args.input_types) : 0,
       .is_annotation = is_annotation || is_step,
       .sequence = parse_id(event.args.sequence).value_or(kNoId),
       .external_id = parse_id(event.args.external_id).value_or(kNoId)});
}

void PytorchEvents::add_launch(const ChromeEvent& event) {
  if (detail_ != Detail::operators) return;
  const auto time = parse_microseconds(event.ts);
  const auto correlation = parse_id(event.args.correlation);
  if (!time || !correlation) return;
  trace_.launches.push_back({.time = *time,
                             .thread = trace_.texts.add(event.tid),
                             .is_graph = event.name.find("GraphLaunch") != event.name.npos,
                             .correlation = *correlation});
}

Trace PytorchEvents::finish(const ChromeHeader& header) {
  link_trace(trace_);
  if (trace_.devices.empty()) {
    throw InputError(
        unplaced_kernels_ > 0
            ? "none of its kernels has a start, a duration and a device"
            : "it is a PyTorch trace without GPU kernels; record one with "
              "torch.profiler.profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA])");
  }
  if (unplaced_kernels_ > 0) {
    trace_.notes.push_back("Left out for lack of a start, a duration or a device: " +
                           counted(unplaced_kernels_, "kernel") + ".");
  }
  trace_.rank = header.rank;
  trace_.world_size = header.world_size;
  trace_.origin = header.origin;
  trace_.device_names = header.device_names;
  return std::move(trace_);
}

}  // namespace overlap::inline trace
