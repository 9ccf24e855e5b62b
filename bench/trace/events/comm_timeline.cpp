#include "bench/trace/events/comm_timeline.hpp"

#include <algorithm>

#include "harness/base/statistics.hpp"

namespace overlap {
namespace {

void append(std::vector<Span>& to, const std::vector<Span>& spans) {
  to.insert(to.end(), spans.begin(), spans.end());
}

Ns first_moment(const TensorTimeline& tensor) {
  Ns first = kMostNs;
  for (const auto& [name, stage] : tensor.stages) {
    for (const Span& span : stage.spans) first = std::min(first, span.begin);
  }
  return first;
}

/// One stage, as all tensors went through it.
struct SharedStage {
  StageTime total;
  std::vector<Span> spans;
  std::vector<SpanSet> sets;
  std::vector<std::pair<std::size_t, std::size_t>> places;  // of each set: tensor and stage
};

void add_stages(const std::vector<TensorTimeline>& tensors, TimelineSummary& summary) {
  std::map<std::pair<StageKind, std::string>, SharedStage> shared;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    std::vector<StageTime>& own = summary.tensors[i].stages;
    for (const auto& [name, stage] : tensors[i].stages) {
      SharedStage& all = shared[{stage.kind, name}];
      all.total = {name, stage.kind, all.total.count + stage.count};
      append(all.spans, stage.spans);
      all.places.emplace_back(i, own.size());
      own.push_back(
          {name, stage.kind, stage.count, to_us(all.sets.emplace_back(stage.spans).length())});
    }
  }
  for (auto& [key, all] : shared) {
    all.total.time_us = all.total.share_us = to_us(SpanSet(std::move(all.spans)).length());
    summary.stages.push_back(all.total);
    const std::vector<double> shares = shares_us(all.sets);
    for (std::size_t i = 0; i < shares.size(); ++i)
      summary.tensors[all.places[i].first].stages[all.places[i].second].share_us = shares[i];
  }
}

void add_kinds(const std::vector<TensorTimeline>& tensors, TimelineSummary& summary) {
  std::map<StageKind, std::vector<Span>> all;
  std::vector<SpanSet> communication;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    std::map<StageKind, std::vector<Span>> own;
    for (const auto& [name, stage] : tensors[i].stages) append(own[stage.kind], stage.spans);
    for (const auto& [kind, spans] : own) {
      summary.tensors[i].kinds_us[kind] = to_us(SpanSet(spans).length());
      append(all[kind], spans);
    }
    communication.emplace_back(own[StageKind::communication]);
  }
  const std::vector<double> shares = shares_us(communication);
  for (std::size_t i = 0; i < shares.size(); ++i) summary.tensors[i].comm_share_us = shares[i];

  const SpanSet in_flight(all[StageKind::communication]);
  Span whole{kMostNs, -kMostNs};
  for (const auto& [kind, spans] : all) {
    const SpanSet set(spans);
    summary.kinds_us[kind] = to_us(set.length());
    summary.without_comm_us[kind] = to_us(set.length() - set.shared_with(in_flight));
    for (const Span& span : spans)
      whole = {std::min(whole.begin, span.begin), std::max(whole.end, span.end)};
  }
  summary.span_us = to_us(std::max<Ns>(whole.length(), 0));
}

}  // namespace

TimelineSummary summarise_timeline(CommTimeline timeline, const std::string& file) {
  std::multimap<Ns, TensorTimeline*> by_start;
  for (TensorTimeline& tensor : timeline.tensors) by_start.emplace(first_moment(tensor), &tensor);
  TimelineSummary summary{.file = file,
                          .library = timeline.library,
                          .rank = timeline.rank,
                          .negotiations = timeline.negotiations};
  std::vector<TensorTimeline> tensors;
  for (const auto& [start, tensor] : by_start) {
    summary.tensors.push_back({tensor->name, tensor->bytes, tensor->partitions});
    tensors.push_back(std::move(*tensor));
  }
  add_stages(tensors, summary);
  add_kinds(tensors, summary);
  return summary;
}

bool can_show_straggler(const Negotiations& negotiations) {
  return negotiations.marked >= kLeastRounds && negotiations.marks_several_steps &&
         2 * negotiations.marked > negotiations.all;
}

std::optional<LateRank> usually_last(const Negotiations& negotiations) {
  for (const auto& [rank, count] : negotiations.late) {
    if (3 * count > 2 * negotiations.marked) return LateRank{rank, count, negotiations.marked};
  }
  return std::nullopt;
}

}  // namespace overlap
