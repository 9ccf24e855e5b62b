#include "bench/trace/readers/host_work.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "bench/trace/events/kernel_names.hpp"
#include "bench/trace/readers/chrome_event.hpp"
#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

/// 0 where the trace has no shapes.
Bytes elements_of(const GpuTrace& trace, const Operator& op, std::size_t input) {
  const std::vector<Extents> shapes = input_shapes(trace.texts[op.shapes]);
  return input < shapes.size() ? tensor_bytes(shapes[input], 1).value_or(0) : 0;
}

/// Those like c10d::_allgather_base_, which take their output and then their input.
bool has_both_sides(const GpuTrace& trace, const Operator& issue) {
  return trace.texts[issue.name].ends_with("_base_");
}

/// The job's own calls to torch.distributed. They say more than the library's ranges, which run
/// later on another thread, and in which a reduce-scatter is an all-reduce.
class Issues {
 public:
  explicit Issues(const GpuTrace& trace) : trace_(trace) {
    std::vector<const Operator*> issues;
    for (const Operator& op : trace.operators) {
      if (trace.texts[op.name].starts_with(kIssuePrefix)) issues.push_back(&op);
    }
    sort_by(issues, [](const Operator* op) { return op->span.begin; });
    for (const Operator* op : issues) {
      waiting_[key_of(*op, has_both_sides(trace, *op) ? 1 : 0)].push_back(op);
      threads.insert(op->thread);
    }
  }

  /// The calls must come in the order in which they began. Null if the trace lacks it.
  const Operator* take(const Operator& call) {
    std::deque<const Operator*>& queue = waiting_[key_of(call, 0)];
    if (queue.empty() || queue.front()->span.begin > call.span.begin) return nullptr;
    const Operator* const issue = queue.front();
    queue.pop_front();
    return issue;
  }

  std::set<TextId> threads;

 private:
  using Key = std::tuple<std::string, PeerSide, Bytes>;

  Key key_of(const Operator& op, std::size_t input) const {
    const std::string& name = trace_.texts[op.name];
    const std::string kind = collective_named(name);
    return {kind == "reduce-scatter" ? "all-reduce" : kind, side_named(name),
            elements_of(trace_, op, input)};
  }

  const GpuTrace& trace_;
  std::map<Key, std::deque<const Operator*>> waiting_;
};

/// The third argument of c10d::send and c10d::recv_, which counts within the group.
int peer_of(const GpuTrace& trace, const Operator& issue) {
  const std::vector<std::string> values = input_types(trace.texts[issue.values]);
  const std::int64_t peer = values.size() > 2 ? parse_id(values[2]).value_or(kNoPeer) : kNoPeer;
  const bool names_peer = !mentions(trace.texts[issue.name], {"anysource"});
  return names_peer && peer >= 0 && peer < trace.world_size ? static_cast<int>(peer) : kNoPeer;
}

TracedMessage host_message(const GpuTrace& trace, const Operator& call, const Operator* issue,
                           bool has_one_group) {
  const std::string& name = trace.texts[(issue == nullptr ? call : *issue).name];
  TracedMessage message{.kind = collective_named(name),
                        .ranks = trace.world_size,
                        .ranks_assumed = !has_one_group && trace.world_size > 2,
                        .side = side_named(name)};
  if (issue != nullptr && has_one_group && message.side != PeerSide::none)
    message.peer = peer_of(trace, *issue);
  const std::vector<std::string> types = input_types(trace.texts[call.types]);
  const auto type = types.empty() ? std::nullopt : element_type(types[0]);
  const Bytes in = elements_of(trace, call, 0);
  if (!type || in == 0) return message;
  Bytes out = message.kind == "all-gather" ? in * static_cast<Bytes>(trace.world_size) : in;
  if (issue != nullptr && has_both_sides(trace, *issue)) out = elements_of(trace, *issue, 0);
  if (message.kind == "all-to-all") {
    message.set_all_to_all_sides(in, out);
  } else if (out > 0 && out != in) {
    message.ranks =
        static_cast<int>(std::min<Bytes>(std::max(in, out) / std::min(in, out), 1 << 30));
    message.ranks_assumed &= issue == nullptr;
  }
  message.dtype = type->dtype;
  message.bytes = tensor_bytes({static_cast<std::int64_t>(std::max(in, out))}, type->bytes);
  return message;
}

/// As if `issue` had launched it. Its number is one that no launch of CUDA's has.
Kernel& add_as_kernel(GpuTrace& trace, DeviceActivity& device, const Operator& work,
                      const Operator& issue) {
  const std::int64_t number = kNoId - 1 - std::ssize(trace.launches);
  trace.launches.push_back(
      {.time = issue.span.begin, .thread = issue.thread, .correlation = number});
  return device.kernels.emplace_back(Kernel{.span = work.span,
                                            .name = work.name,
                                            .stream = work.thread,
                                            .correlation = number,
                                            .on_host = true});
}

/// The outermost of PyTorch's operators, but not those that only choose a matrix product, and not
/// those with which a collective prepares its buffers.
void add_compute(GpuTrace& trace, DeviceActivity& device, const std::set<TextId>& comm_threads) {
  sort_by(trace.operators,
          [](const Operator& op) { return std::pair(op.span.begin, -op.span.end); });
  std::map<TextId, Ns> covered_until;
  for (const Operator& op : trace.operators) {
    const std::string& name = trace.texts[op.name];
    const bool computes =
        name.starts_with("aten::") && name != "aten::linear" && name != "aten::matmul";
    if ((!computes && !name.starts_with(kIssuePrefix)) || comm_threads.contains(op.thread))
      continue;
    Ns& until = covered_until.try_emplace(op.thread, -kMostNs).first->second;
    if (op.span.begin < until) continue;
    until = op.span.end;
    if (computes) add_as_kernel(trace, device, op, op);
  }
}

/// A send or a receive is recorded until the job waits for it, however early it was done. So the
/// time in which its thread went on with other work is no part of it, and it becomes two pieces.
/// The device must hold nothing but the calls yet.
void leave_out_other_work(const GpuTrace& trace, DeviceActivity& device) {
  std::map<TextId, std::vector<Span>> spans;
  for (const Operator& op : trace.operators) {
    const std::string& name = trace.texts[op.name];
    if (name.starts_with("aten::") || name.starts_with(kIssuePrefix))
      spans[op.thread].push_back(op.span);
  }
  std::map<TextId, SpanSet> busy;
  for (auto& [thread, own] : spans) busy.emplace(thread, std::move(own));
  std::vector<Kernel> waits;
  for (Kernel& call : device.kernels) {
    const PeerSide side = trace.messages[static_cast<std::size_t>(call.message)].side;
    if (side == PeerSide::none || !busy.contains(call.stream)) continue;
    const std::vector<Span>& work = busy.at(call.stream).spans();
    const auto first = std::ranges::upper_bound(work, call.span.begin, {}, &Span::begin);
    const auto end = std::ranges::upper_bound(work, call.span.end, {}, &Span::end);
    if (first >= end) continue;
    call.is_copy = true;  // whose pieces make one call
    call.external_id = call.correlation;
    Kernel& wait = waits.emplace_back(call);
    wait.span.begin = end[-1].end;
    wait.correlation = kNoId;
    call.span.end = first->begin;
  }
  device.kernels.insert(device.kernels.end(), waits.begin(), waits.end());
}

}  // namespace

void add_host_work(GpuTrace& trace, bool has_one_group) {
  const auto is_call = [&](const Operator& op) { return is_host_collective(trace.texts[op.name]); };
  std::vector<Operator> calls;
  std::ranges::copy_if(trace.operators, std::back_inserter(calls), is_call);
  const bool on_cpus = trace.profiler == Profiler::pytorch_on_cpus;
  const auto busy = std::ranges::find_if(
      trace.devices, [](const auto& entry) { return !entry.second.kernels.empty(); });
  if (calls.empty() || (!on_cpus && busy == trace.devices.end())) return;
  // A send lasts until it is waited for, and so would upset the nesting of the others.
  std::erase_if(trace.operators, is_call);
  sort_by(calls, [](const Operator& call) { return call.span.begin; });
  DeviceActivity& device = on_cpus ? trace.devices[{}] : busy->second;
  Issues issues(trace);
  std::set<TextId> comm_threads;
  for (const Operator& call : calls) {
    const Operator* const issue = issues.take(call);
    Kernel& kernel = add_as_kernel(trace, device, call, issue == nullptr ? call : *issue);
    kernel.message = trace.add_message(host_message(trace, call, issue, has_one_group));
    kernel.group = trace.texts.add(has_one_group ? "the whole job" : "");
    if (!issues.threads.contains(call.thread)) comm_threads.insert(call.thread);
  }
  if (!on_cpus) return;
  leave_out_other_work(trace, device);
  add_compute(trace, device, comm_threads);
}

}  // namespace overlap
