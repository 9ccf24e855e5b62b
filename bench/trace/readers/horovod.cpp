#include "bench/trace/readers/horovod.hpp"

#include <utility>
#include "bench/trace/events/gpu_trace.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

bool is_operation(std::string_view name) {
  return name == "ALLREDUCE" || name == "ALLGATHER" || name == "BROADCAST" || name == "ALLTOALL" ||
         name == "REDUCESCATTER" || name == "ADASUM" || name == "JOIN" || name == "BARRIER";
}

StageKind horovod_stage(std::string_view name) {
  using enum StageKind;
  if (name.starts_with("NEGOTIATE_")) return negotiation;
  if (is_operation(name)) return whole;
  if (name.starts_with("WAIT_FOR_") || name == "QUEUE" || name == "SCHEDULE") return queueing;
  if (name.starts_with("MEMCPY_")) return copy;
  if (name.starts_with("INIT_") || name.starts_with("ALLOCATE_")) return setup;
  for (const char* const library : {"NCCL_", "MPI_", "GLOO_", "CCL_", "MLSL_", "DDL_"}) {
    if (name.starts_with(library)) return communication;
  }
  return other;
}

}  // namespace

void HorovodEvents::add(const ChromeEvent& event) {
  if (!event.tid.empty() || !event.category.empty()) return;
  if (event.name == "CYCLE_START") ++cycles_;
  const auto pid = parse_id(event.pid);
  if (!pid) return;
  if (event.phase == "M") {
    if (event.name == "process_name") tensors_[*pid].timeline.name = printable(event.args.name);
    return;
  }
  const auto time = parse_microseconds(event.ts);
  if (!time) return;
  Tensor& tensor = tensors_[*pid];
  if (event.phase == "B") begin(tensor, event.name, *time);
  if (event.phase == "E") end(tensor, event, *time);
  if (const auto rank = parse_id(event.name);
      event.phase == "X" && rank && *rank >= 0 && *rank < 1 << 30)
    tensor.marks.push_back({static_cast<int>(*rank), *time, cycles_});
}

void HorovodEvents::begin(Tensor& tensor, std::string_view name, Ns time) {
  StageSpans& stage = tensor.timeline.stages[printable(name)];
  stage.kind = horovod_stage(name);
  ++stage.count;
  if (stage.kind == StageKind::negotiation || stage.kind == StageKind::whole) {
    recognised_ = true;
    // These never nest, so whatever is still open has lost its end.
    unpaired_ += tensor.open.size();
    tensor.open.clear();
    tensor.marks.clear();
  }
  tensor.open.push_back({&stage, time});
}

void HorovodEvents::end(Tensor& tensor, const ChromeEvent& event, Ns time) {
  if (const auto bytes = tensor_bytes(event.args.shape, event.args.dtype))
    tensor.timeline.bytes = bytes;
  if (tensor.open.empty()) {
    ++unpaired_;
    return;
  }
  const OpenStage open = tensor.open.back();
  tensor.open.pop_back();
  if (time < open.begin) {
    ++unpaired_;
    return;
  }
  open.stage->spans.push_back({open.begin, time});
  if (open.stage->kind == StageKind::negotiation) end_negotiation(tensor);
}

/// Ranks that report in one cycle are marked in rank order, so the highest would always look last.
void HorovodEvents::end_negotiation(Tensor& tensor) {
  constexpr Ns kLongestUsualCycle = 5'000'000;  // the default until 0.21, and 1 ms since
  ++negotiations_.all;
  if (tensor.marks.size() < 2) return;
  ++negotiations_.marked;
  negotiations_.marks_several_steps |= std::exchange(tensor.was_marked, true);
  const Mark& last = tensor.marks.back();
  const Mark& before = tensor.marks[tensor.marks.size() - 2];
  // The gap also counts where cycles are marked, since ranks on time fall either side of one.
  const bool in_one_cycle = cycles_ > 1 && last.cycle == before.cycle;
  if (!in_one_cycle && last.time - before.time >= kLongestUsualCycle)
    ++negotiations_.late[last.rank];
}

Trace HorovodEvents::finish(const ChromeHeader& /*header*/) {
  CommTimeline timeline{.library = "Horovod", .rank = 0, .negotiations = negotiations_};
  for (auto& [pid, tensor] : tensors_) {
    unpaired_ += tensor.open.size();
    if (tensor.timeline.stages.empty()) continue;
    if (tensor.timeline.name.empty()) tensor.timeline.name = "pid " + std::to_string(pid);
    timeline.tensors.push_back(std::move(tensor.timeline));
  }
  if (unpaired_ > 0) {
    timeline.notes.push_back("No time is counted for " + counted(unpaired_, "stage") +
                             " whose start or end the file lacks.");
  }
  return timeline;
}

}  // namespace overlap
