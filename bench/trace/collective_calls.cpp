#include "bench/trace/collective_calls.hpp"

#include <algorithm>
#include "bench/trace/kernel_names.hpp"
#include "bench/trace/tensor_shape.hpp"

namespace overlap {
namespace {

const TracedMessage& message_at(const GpuTrace& trace, int place) {
  return trace.messages[static_cast<std::size_t>(place)];
}

/// Before 2024, only the host's annotation has the size, and nothing has the group's.
TracedMessage annotated_message(const GpuTrace& trace, const Operator& op) {
  TracedMessage message{collective_named(trace.texts[op.name])};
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
  if (last.is_nccl && next.is_nccl) return false;
  if (last.range >= 0 || next.range >= 0) return last.range == next.range;
  if (last.message == kNoMessage || next.message == kNoMessage ||
      message_at(trace, last.message) != message_at(trace, next.message))
    return false;
  if (last.external_id != kNoId) return last.external_id == next.external_id;
  return last.span.end >= next.span.begin;
}

}  // namespace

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
                       .message = recorded_message(trace, device, kernel),
                       .group = trace.texts[kernel.group],
                       .name_hash = std::hash<std::string>()(name)});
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

}  // namespace overlap
