#include "bench/trace/readers/byteps.hpp"

#include <algorithm>

#include "harness/base/text.hpp"

namespace overlap::inline trace {
namespace {

constexpr std::string_view kPrefix = "Comm.";
constexpr const char* kTotal = "total";

StageKind byteps_stage(std::string_view stage) {
  using enum StageKind;
  if (stage == kTotal) return whole;
  if (stage.starts_with("COORDINATE_")) return negotiation;
  if (stage.starts_with("COPY")) return copy;
  const bool sends = stage == "REDUCE" || stage == "PCIE_REDUCE" || stage == "PUSH" ||
                     stage == "PULL" || stage == "BROADCAST";
  return sends ? communication : other;
}

/// BytePS records no queueing. It is the part of a tensor's total in which none of its stages ran.
void add_queueing(TensorTimeline& tensor) {
  const auto total = tensor.stages.find(kTotal);
  if (total == tensor.stages.end()) return;
  std::vector<Span> working;
  for (const auto& [name, stage] : tensor.stages) {
    if (name != kTotal) working.insert(working.end(), stage.spans.begin(), stage.spans.end());
  }
  tensor.stages["queued"] = {StageKind::queueing, total->second.count,
                             SpanSet(total->second.spans).without(SpanSet(working)).spans()};
}

}  // namespace

void BytepsEvents::add(const ChromeEvent& event) {
  if (event.phase != "X" || !event.pid.starts_with(kPrefix) || !event.name.starts_with(event.pid))
    return;
  const auto span = event.span();
  if (!span) {
    ++untimed_;
    return;
  }
  // Tensors' names hold dots, so only the pid tells where the stage starts.
  const std::string_view suffix = event.name.substr(event.pid.size());
  const std::string name = suffix.empty() ? kTotal : printable(suffix.substr(1));
  Tensor& tensor = tensors_[printable(event.pid.substr(kPrefix.size()))];
  StageSpans& stage = tensor.timeline.stages[name];
  stage.kind = byteps_stage(name);
  stage.spans.push_back(*span);
  stage.count = std::max(stage.count, ++tensor.counts[std::string(event.tid)][name]);
}

Trace BytepsEvents::finish(const ChromeHeader& /*header*/) {
  CommTimeline timeline{.library = "BytePS"};
  bool pushes = false;
  for (auto& [name, tensor] : tensors_) {
    tensor.counts.erase(kTotal);
    tensor.timeline.name = name;
    tensor.timeline.partitions = std::max<std::size_t>(tensor.counts.size(), 1);
    pushes |= tensor.timeline.stages.contains("PUSH");
    add_queueing(tensor.timeline);
    timeline.tensors.push_back(std::move(tensor.timeline));
  }
  timeline.notes.emplace_back(
      pushes ? "Only the start of PUSH and the end of PULL are exact, so do not rely on how the "
               "time divides between them. PULL includes waiting for other workers."
             : "There is no PUSH or PULL here. BytePS records the network on one GPU of each "
               "machine, by default the last, and its time shows here as queueing.");
  if (untimed_ > 0)
    timeline.notes.push_back("Left out for lack of a time: " + counted(untimed_, "event") + ".");
  return timeline;
}

}  // namespace overlap::inline trace
