#include "bench/trace/readers/byteps.hpp"

#include <algorithm>

#include "harness/base/text.hpp"

namespace overlap {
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

bool pushes(const CommTimeline* timeline) {
  return std::ranges::any_of(timeline->tensors, [](const TensorTimeline& tensor) {
    return tensor.stages.contains("PUSH");
  });
}

/// The host's root GPU does these for all, while the others wait.
void add_root_stages(TensorTimeline& tensor, const TensorTimeline& root) {
  const auto total = tensor.stages.find(kTotal);
  for (const char* const name : {"PCIE_REDUCE", "COMPRESS", "PUSH", "PULL", "DECOMPRESS"}) {
    const auto stage = root.stages.find(name);
    if (stage == root.stages.end() || total == tensor.stages.end()) continue;
    const SpanSet spans(stage->second.spans);
    const SpanSet within = spans.without(spans.without(SpanSet(total->second.spans)));
    tensor.stages.try_emplace(name, stage->second.kind, stage->second.count, within.spans());
  }
}

/// Queueing is the part of a tensor's total in which none of its stages ran.
void add_queueing(TensorTimeline& tensor, bool knows_network) {
  const auto total = tensor.stages.find(kTotal);
  if (total == tensor.stages.end()) return;
  std::vector<Span> working;
  for (const auto& [name, stage] : tensor.stages) {
    if (name != kTotal) working.insert(working.end(), stage.spans.begin(), stage.spans.end());
  }
  const bool is_queued = knows_network || !tensor.stages.contains("COPYD2H");
  tensor.stages[is_queued ? "queued" : "queued or on the network"] = {
      is_queued ? StageKind::queueing : StageKind::other, total->second.count,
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
  for (auto& [name, tensor] : tensors_) {
    tensor.counts.erase(kTotal);
    tensor.timeline.name = name;
    tensor.timeline.partitions = std::max<std::size_t>(tensor.counts.size(), 1);
    timeline.tensors.push_back(std::move(tensor.timeline));
  }
  if (untimed_ > 0)
    timeline.notes.push_back("Left out for lack of a time: " + counted(untimed_, "event") + ".");
  return timeline;
}

void complete_byteps_host(const std::vector<CommTimeline*>& timelines) {
  const auto root = std::ranges::find_if(timelines, pushes);
  const bool has_root = root != timelines.end();
  std::map<std::string, const TensorTimeline*> sent;
  if (has_root) {
    for (const TensorTimeline& tensor : (*root)->tensors) sent[tensor.name] = &tensor;
  }
  for (CommTimeline* const timeline : timelines) {
    const bool is_root = pushes(timeline);
    for (TensorTimeline& tensor : timeline->tensors) {
      const auto found = sent.find(tensor.name);
      if (!is_root && found != sent.end()) add_root_stages(tensor, *found->second);
      add_queueing(tensor, is_root || found != sent.end());
    }
    timeline->notes.emplace_back(
        is_root ? "Only the start of PUSH and the end of PULL are exact, so do not rely on how the "
                  "time divides between them. PULL includes waiting for other workers."
        : has_root
            ? "PUSH and PULL are those of the host's root GPU, which sends for all."
            : "There is no PUSH or PULL here, so the network cannot be told from queueing. BytePS "
              "records it on one GPU of each host, by default the last; give the whole trace "
              "folder.");
  }
}

}  // namespace overlap
