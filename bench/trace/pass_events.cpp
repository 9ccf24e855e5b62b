#include "bench/trace/pass_events.hpp"

#include <algorithm>
#include <set>

#include "harness/base/sort_by.hpp"

namespace overlap {
namespace {

/// What an operator runs inside.
struct Context {
  bool backward = false;
  bool optimizer = false;
  const Operator* node = nullptr;
  std::int64_t sequence = kNoId;
};

/// In the old dialect the engine has no operator of its own around each node.
bool is_backward_node(const Operator& op, std::string_view name) {
  return !op.is_annotation &&
         (name.starts_with("autograd::engine::") || name == kGradientOperator ||
          (name.find("Backward") != name.npos && name.find(' ') == name.npos &&
           name.find('.') == name.npos));
}

std::vector<Context> contexts_of(const GpuTrace& trace) {
  std::vector<Context> contexts;
  for (const Operator& op : trace.operators) {
    Context context =
        op.parent == kNoOperator ? Context{} : contexts[static_cast<std::size_t>(op.parent)];
    const std::string& name = trace.texts[op.name];
    const bool is_node = is_backward_node(op, name);
    if (is_node && !context.backward && !name.ends_with(kGradientOperator)) context.node = &op;
    context.backward |= is_node;
    context.optimizer |= name.starts_with("Optimizer.");
    if (op.sequence != kNoId) context.sequence = op.sequence;
    contexts.push_back(context);
  }
  return contexts;
}

/// The thread that takes the steps, or else launches most outside the backward pass.
TextId main_thread(const GpuTrace& trace, const DeviceActivity& device,
                   const std::vector<Context>& contexts) {
  for (const Operator& op : trace.operators) {
    if (trace.texts[op.name].starts_with(kStepPrefix)) return op.thread;
  }
  std::map<TextId, std::size_t> launches = {{0, 0}};
  for (const Kernel& kernel : device.kernels) {
    const auto op = static_cast<std::size_t>(kernel.op);
    if (kernel.op != kNoOperator && !kernel.is_comm() && !contexts[op].backward)
      ++launches[trace.operators[op].thread];
  }
  return std::ranges::max_element(launches, {}, [](auto& entry) { return entry.second; })->first;
}

}  // namespace

std::vector<PassEvent> pass_events(const GpuTrace& trace, const DeviceActivity& device) {
  using enum PassEvent::Kind;
  const std::vector<Context> contexts = contexts_of(trace);
  const TextId main = main_thread(trace, device, contexts);
  std::set<TextId> engine_threads;
  std::vector<PassEvent> events;
  for (const Operator& op : trace.operators) {
    const std::string& name = trace.texts[op.name];
    if (name.starts_with(kStepPrefix)) events.push_back({op.span.begin, boundary});
    if (name.starts_with("Optimizer.step")) events.push_back({op.span.end, boundary});
    if (name == kGradientOperator)
      events.push_back({.time = op.span.end, .kind = gradient, .op = &op});
    if (!is_backward_node(op, name)) continue;
    if (op.thread != main) engine_threads.insert(op.thread);
    if (op.sequence != kNoId)
      events.push_back({.time = op.span.begin, .kind = backward_node, .sequence = op.sequence});
  }
  for (const Kernel& kernel : device.kernels) {
    if (kernel.is_comm() || kernel.launch < 0) continue;
    const Launch& launch = trace.launches[static_cast<std::size_t>(kernel.launch)];
    const Context context =
        kernel.op == kNoOperator ? Context{} : contexts[static_cast<std::size_t>(kernel.op)];
    if (context.backward || engine_threads.contains(launch.thread)) {
      events.push_back({launch.time, backward_kernel, &kernel, context.node});
    } else if (launch.thread == main && !context.optimizer) {
      events.push_back({launch.time, forward_kernel, &kernel, nullptr, context.sequence});
    }
  }
  // Stable, so that a gradient stays ahead of what starts in the same tick of a coarse clock.
  sort_by(events, &PassEvent::time);
  return events;
}

}  // namespace overlap
