#include "bench/trace/events/gpu_trace.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>
#include <unordered_set>

#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

using Node = nlohmann::json;

/// Null unless it is a list.
Node list_in(std::string_view text) {
  Node list = Node::parse(text, nullptr, false);
  return list.is_array() ? std::move(list) : Node();
}

std::optional<Extents> extents_in(const Node& list) {
  if (!list.is_array()) return std::nullopt;
  Extents extents;
  for (const Node& extent : list) {
    if (!extent.is_number_unsigned() || extent.get<Bytes>() > kMostBytes) return std::nullopt;
    extents.push_back(extent.get<std::int64_t>());
  }
  return extents;
}

void nest_operators(std::vector<Operator>& operators) {
  // Profilers write an operator before its children, which settles ties in a coarse clock.
  sort_by(operators, [](const Operator& each) {
    return std::tuple(each.thread, each.span.begin, -each.span.end);
  });
  std::vector<int> open;
  for (std::size_t i = 0; i < operators.size(); ++i) {
    Operator& child = operators[i];
    for (; !open.empty(); open.pop_back()) {
      const Operator& parent = operators[static_cast<std::size_t>(open.back())];
      if (parent.thread == child.thread && parent.span.end >= child.span.end) break;
    }
    if (!open.empty()) child.parent = open.back();
    // Real stacks are shallow. The limit keeps walks towards the root short in any file.
    constexpr std::size_t kMostDepth = 256;
    if (open.size() < kMostDepth) open.push_back(static_cast<int>(i));
  }
}

int operator_at(const std::vector<Operator>& operators, const Launch& launch) {
  const auto after = std::ranges::upper_bound(
      operators, std::pair(launch.thread, launch.time), {},
      [](const Operator& each) { return std::pair(each.thread, each.span.begin); });
  for (auto at = static_cast<int>(after - operators.begin()) - 1; at != kNoOperator;) {
    const Operator& each = operators[static_cast<std::size_t>(at)];
    if (each.thread != launch.thread) break;
    if (each.span.end > launch.time) return at;
    at = each.parent;
  }
  return kNoOperator;
}

/// Some versions of PyTorch number a thread in one way for launches and in another for operators.
/// Their kernels name the operator, and so the thread.
void rename_launch_threads(GpuTrace& trace) {
  std::unordered_set<TextId> operator_threads;
  for (const Operator& each : trace.operators) operator_threads.insert(each.thread);
  std::unordered_map<std::int64_t, TextId> thread_of_id;
  for (const auto& [id, device] : trace.devices) {
    for (const Kernel& kernel : device.kernels) {
      if (kernel.launch < 0 || kernel.external_id == kNoId ||
          kernel.external_id == kernel.correlation)
        continue;
      Launch& launch = trace.launches[static_cast<std::size_t>(kernel.launch)];
      if (operator_threads.contains(launch.thread)) continue;
      if (thread_of_id.empty()) {
        for (const Operator& each : trace.operators) thread_of_id[each.external_id] = each.thread;
      }
      const auto found = thread_of_id.find(kernel.external_id);
      if (found != thread_of_id.end()) launch.thread = found->second;
    }
  }
}

}  // namespace

std::optional<ElementType> element_type(std::string_view name) {
  using enum DataType;
  static const std::map<std::string_view, ElementType> kTypes = {
      {"float", {4, fp32}},   {"float32", {4, fp32}},  {"half", {2, fp16}},
      {"float16", {2, fp16}}, {"bfloat16", {2, bf16}}, {"double", {8}},
      {"float64", {8}},       {"bool", {1}},           {"byte", {1}},
      {"char", {1}},          {"signedchar", {1}},     {"unsignedchar", {1}},
      {"int8", {1}},          {"uint8", {1}},          {"short", {2}},
      {"shortint", {2}},      {"int16", {2}},          {"uint16", {2}},
      {"int", {4}},           {"int32", {4}},          {"uint32", {4}},
      {"long", {8}},          {"longint", {8}},        {"int64", {8}},
      {"uint64", {8}},        {"complexfloat", {8}},   {"complexdouble", {16}}};
  const std::string letters = letters_and_digits(name.substr(name.starts_with("c10::") ? 5 : 0));
  if (letters.starts_with("float8")) return ElementType{1};
  const auto found = kTypes.find(letters);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

std::vector<Extents> input_shapes(std::string_view shapes) {
  std::vector<Extents> inputs;
  for (const Node& input : list_in(shapes)) {
    const bool is_list = input.is_array() && !input.empty() && input[0].is_array();
    inputs.push_back(extents_in(is_list ? input[0] : input).value_or(Extents{}));
  }
  return inputs;
}

std::vector<std::string> input_types(std::string_view types) {
  std::vector<std::string> inputs;
  for (const Node& type : list_in(types))
    inputs.push_back(type.is_string() ? type.get<std::string>() : "");
  return inputs;
}

std::optional<Bytes> tensor_bytes(const Extents& shape, Bytes element) {
  Bytes bytes = element;
  for (const std::int64_t extent : shape) {
    if (extent < 0 || (bytes > 0 && static_cast<Bytes>(extent) > kMostBytes / bytes))
      return std::nullopt;
    bytes *= static_cast<Bytes>(extent);
  }
  return bytes;
}

std::optional<Bytes> tensor_bytes(std::string_view shape, std::string_view type) {
  const auto element = type.empty() ? std::nullopt : element_type(type);
  const auto extents = element ? extents_in(list_in(shape)) : std::nullopt;
  return element && extents ? tensor_bytes(*extents, element->bytes) : std::nullopt;
}

SpanSet busy_time(const DeviceActivity& device, bool comm) {
  std::vector<Span> spans;
  for (const Kernel& kernel : device.kernels) {
    if (kernel.is_comm() == comm) spans.push_back(kernel.span);
  }
  return SpanSet(std::move(spans));
}

TextId main_stream(const DeviceActivity& device) {
  std::map<TextId, std::size_t> counts;
  for (const Kernel& kernel : device.kernels) counts[kernel.stream] += kernel.is_comm() ? 0U : 1U;
  return std::ranges::max_element(device.kernels, {},
                                  [&](const Kernel& each) { return counts[each.stream]; })
      ->stream;
}

void link_trace(GpuTrace& trace) {
  nest_operators(trace.operators);
  const auto key = [](const Launch& launch) {
    return std::pair(launch.process, launch.correlation);
  };
  std::ranges::sort(trace.launches, {}, key);
  for (auto& [id, device] : trace.devices) {
    for (Kernel& kernel : device.kernels) {
      const std::pair wanted(id.process, kernel.correlation);
      const auto found = std::ranges::lower_bound(trace.launches, wanted, {}, key);
      if (found != trace.launches.end() && key(*found) == wanted)
        kernel.launch = static_cast<int>(found - trace.launches.begin());
    }
  }
  rename_launch_threads(trace);
  for (auto& [id, device] : trace.devices) {
    for (Kernel& kernel : device.kernels) {
      if (kernel.launch >= 0)
        kernel.op =
            operator_at(trace.operators, trace.launches[static_cast<std::size_t>(kernel.launch)]);
    }
  }
}

}  // namespace overlap
