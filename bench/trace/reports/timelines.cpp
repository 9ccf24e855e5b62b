#include <fmt/format.h>

#include <algorithm>

#include "bench/trace/reports/reports.hpp"

namespace overlap {
namespace {

double time_of(const std::map<StageKind, double>& kinds, StageKind kind) {
  const auto found = kinds.find(kind);
  return found == kinds.end() ? 0 : found->second;
}

Row stage_row(const TimelineSummary& timeline, const TensorTime& tensor, const StageTime& stage,
              double stage_us) {
  Row row;
  row.add("rank", Cell::count(timeline.rank));
  row.add("tensor", tensor.name);
  row.add("stage", stage.stage);
  row.add("kind", name_of(stage.kind));
  row.add("count", Cell::count(stage.count));
  row.add("time_us", Cell::time(stage.time_us));
  row.add("share_us", Cell::time(stage.share_us));
  row.add("stage_us", Cell::time(stage_us));
  row.add("bytes", Cell::count(tensor.bytes));
  row.add("partitions", Cell::count(tensor.partitions));
  row.add("source", timeline.library);
  row.add("file", timeline.file);
  return row;
}

/// A row for each tensor and stage.
Table tensor_stages_table(const TimelineSummary& timeline) {
  std::map<std::string, double> stages_us;
  for (const StageTime& stage : timeline.stages) stages_us[stage.stage] = stage.time_us;
  Table table = Table::with_columns_of(stage_row(timeline, {}, {}, 0));
  for (const TensorTime& tensor : timeline.tensors) {
    for (const StageTime& stage : tensor.stages)
      table.add(stage_row(timeline, tensor, stage, stages_us[stage.stage]));
  }
  return table;
}

std::string straggler_line(const Negotiations& negotiations) {
  if (!can_show_straggler(negotiations)) {
    return fmt::format(
        "It cannot show a straggler: the ranks' arrivals are marked in {} of {}{}. Record more "
        "steps with HOROVOD_CACHE_CAPACITY=0.",
        negotiations.marked, counted(negotiations.all, "negotiation"),
        negotiations.marks_several_steps ? "" : ", in the first step only");
  }
  const std::optional<LateRank> late = usually_last(negotiations);
  if (!late) return "No one rank is usually a cycle or more later than the others.";
  return fmt::format(
      "Rank {} is the last to be ready in {} of {} negotiations, by a cycle or more.", late->rank,
      late->last_in, late->negotiations);
}

std::vector<std::string> timeline_conclusions(const TimelineSummary& timeline) {
  using enum StageKind;
  const double comm_us = time_of(timeline.kinds_us, communication);
  const auto sent = std::ranges::count_if(timeline.tensors,
                                          [](auto& tensor) { return tensor.comm_share_us > 0; });
  std::vector<std::string> lines = {
      comm_us == 0
          ? "No communication ends within this timeline."
          : fmt::format("Pure communication takes {} of {} ({}), for {}. Gaps are left out, "
                        "and fused or partitioned tensors count once.",
                        format_time(comm_us), format_time(timeline.span_us),
                        format_percentage(percent(comm_us, timeline.span_us)),
                        counted(static_cast<std::size_t>(sent), "tensor"))};
  const auto alone = [&](StageKind kind) {
    return Cell::length(time_of(timeline.without_comm_us, kind)).for_people();
  };
  lines.push_back(
      fmt::format("With nothing being sent, tensors are in negotiation for {}, queued for {}, "
                  "copied for {} and in set-up for {}.",
                  alone(negotiation), alone(queueing), alone(copy), alone(setup)));
  if (time_of(timeline.kinds_us, setup) > comm_us)
    lines.emplace_back(
        "Set-up outweighs communication, so this is the job's start. Record later steps.");
  if (timeline.negotiations.marked > 0) lines.push_back(straggler_line(timeline.negotiations));
  lines.emplace_back(
      "This timeline holds no compute, so overlap cannot be read from it. For that, "
      "record a PyTorch profiler or Nsight Systems trace.");
  return lines;
}

Table stages_table(const TimelineSummary& timeline) {
  const auto row_of = [](const StageTime& stage) {
    Row row;
    row.add("stage", stage.stage);
    row.add("kind", name_of(stage.kind));
    row.add("count", Cell::count(stage.count));
    row.add("time_us", Cell::length(stage.time_us));
    return row;
  };
  Table table = Table::with_columns_of(row_of({}));
  for (const StageTime& stage : timeline.stages) table.add(row_of(stage));
  return table;
}

void add_tensors(Report& report, const TimelineSummary& timeline) {
  using enum StageKind;
  constexpr std::size_t kMostTensors = 15;
  std::multimap<double, const TensorTime*, std::greater<>> ranked;
  for (const TensorTime& tensor : timeline.tensors) {
    if (tensor.comm_share_us > 0) ranked.emplace(tensor.comm_share_us, &tensor);
  }
  if (ranked.empty()) return;

  Table table;
  for (const auto& [share_us, tensor] : ranked) {
    if (table.rows().size() == kMostTensors) break;
    Row row;
    row.add("share", Cell::length(share_us));
    for (const StageKind kind : {communication, negotiation, queueing})
      row.add(name_of(kind), Cell::length(time_of(tensor->kinds_us, kind)));
    row.add("bytes", Cell::count(tensor->bytes));
    row.add("partitions", Cell::count(tensor->partitions).shown_if(tensor->partitions > 1));
    row.add("tensor", tensor->name);
    table.add(std::move(row));
  }
  report.heading("Tensors, by their share of the communication");
  report.table(table.without_empty_columns(),
               "share: its part of the time with anything in flight.");
  if (ranked.size() > kMostTensors)
    report.item(fmt::format("and {} more; --format csv lists all", ranked.size() - kMostTensors));
}

/// Adds one timeline to the report, and returns its fields.
Fields add_timeline(Report& report, const TimelineSummary& timeline) {
  const std::vector<std::string> conclusions = timeline_conclusions(timeline);
  const Table stages = stages_table(timeline);
  Table tensors = tensor_stages_table(timeline);
  report.heading(timeline.library + " timeline " + timeline.file);
  report.items(conclusions);
  report.heading("Stages, over all tensors");
  report.table(stages.view({{"stage", "stage"},
                            {"kind", "kind"},
                            {"count", "count"},
                            {"time", "time_us", "spent in that stage"}}));
  add_tensors(report, timeline);
  report.rows.append(tensors);

  Fields fields = {{"file", timeline.file},
                   {"source", timeline.library},
                   {"rank", Cell::count(timeline.rank)},
                   {"conclusions", conclusions},
                   {"span_us", timeline.span_us}};
  for (const auto& [name, kind] : names<StageKind>().spellings)
    fields.push_back({std::string(name) + "_us", time_of(timeline.kinds_us, kind)});
  fields.push_back({"stages", stages});
  fields.push_back({"tensors", std::move(tensors)});
  return fields;
}

}  // namespace

Report timelines_report(const std::vector<TimelineSummary>& timelines, const Notes& notes) {
  Report report;
  Value::List all;
  for (const TimelineSummary& timeline : timelines)
    all.emplace_back(add_timeline(report, timeline));
  report.fields = {{"timelines", all}};
  end_with_notes(report, notes);
  report.asides.emplace_back("A timeline holds no compute, so overlap cannot be read from it.");
  return report;
}

}  // namespace overlap
