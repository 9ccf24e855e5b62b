#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "bench/trace/events/kernel_names.hpp"
#include "bench/trace/reports/reports.hpp"
#include "harness/base/algorithms.hpp"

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
        "The timeline cannot show a straggler: the ranks' arrivals are marked in {} of {}{}. "
        "Record more "
        "steps with HOROVOD_CACHE_CAPACITY=0.",
        negotiations.marked, counted(negotiations.all, "negotiation"),
        negotiations.marks_several_steps ? "" : ", in the first step only");
  }
  const std::optional<LateRank> late = usually_last(negotiations);
  if (!late) return "No one rank is usually a Horovod cycle or more later than the others.";
  return fmt::format(
      "Rank {} is the last to be ready in {} of {} negotiations, by a Horovod cycle or more.",
      late->rank, late->last_in, late->negotiations);
}

bool has_straggler(const TimelineSummary& timeline) {
  return can_show_straggler(timeline.negotiations) && usually_last(timeline.negotiations);
}

double comm_us(const TimelineSummary& timeline) {
  return time_of(timeline.kinds_us, StageKind::communication);
}

std::string communication_line(const TimelineSummary& timeline) {
  if (comm_us(timeline) == 0) return "No communication ends within this timeline.";
  const auto sent = std::ranges::count_if(timeline.tensors,
                                          [](auto& tensor) { return tensor.comm_share_us > 0; });
  return fmt::format("Sending {} takes {} of the timeline's {} ({}).",
                     counted(static_cast<std::size_t>(sent), "tensor"),
                     format_time(comm_us(timeline)), format_time(timeline.span_us),
                     format_percentage(percent(comm_us(timeline), timeline.span_us)));
}

/// A straggler comes first, since no setting mends one.
Answer timeline_answer(const TimelineSummary& timeline) {
  using enum StageKind;
  Answer answer{communication_line(timeline), Tone::unsure};
  if (has_straggler(timeline))
    answer = {straggler_line(timeline.negotiations), Tone::act, {{answer.verdict}}};
  const auto alone = [&](StageKind kind) {
    return Cell::length(time_of(timeline.without_comm_us, kind)).for_people();
  };
  answer.add(
      fmt::format("While nothing is being sent, tensors are in negotiation for {}, queued for {}, "
                  "copied for {} and in set-up for {}.",
                  alone(negotiation), alone(queueing), alone(copy), alone(setup)));
  if (time_of(timeline.kinds_us, setup) > comm_us(timeline))
    answer.add("Set-up outweighs communication, so this is the job's start. Record later steps.");
  if (timeline.negotiations.marked > 0 && !has_straggler(timeline))
    answer.add(straggler_line(timeline.negotiations));
  answer.add(
      "A timeline holds no compute, so overlap cannot be read from it. To see the overlap, record "
      "a PyTorch profiler or Nsight Systems trace.");
  return answer;
}

/// With its folder, since all of BytePS's files have one name.
std::string short_file(const TimelineSummary& timeline) {
  constexpr std::size_t kMostLetters = 30;
  const std::filesystem::path file = timeline.file;
  const std::string with_folder = (file.parent_path().filename() / file.filename()).string();
  return with_folder.size() <= kMostLetters ? with_folder
                                            : shortened(file.filename().string(), kMostLetters);
}

void add_overview(Report& report, const std::vector<const TimelineSummary*>& timelines) {
  constexpr std::size_t kMostShown = 5;
  Table table;
  for (const TimelineSummary* const timeline : timelines) {
    Row row;
    row.add("file", short_file(*timeline));
    row.add("time", Cell::length(timeline->span_us));
    for (const StageKind kind :
         {StageKind::communication, StageKind::negotiation, StageKind::queueing})
      row.add(name_of(kind), Cell::length(time_of(timeline->kinds_us, kind)));
    table.add(std::move(row));
  }
  report.table(top_of(table, kMostShown),
               "Gaps are left out, and fused or partitioned tensors count once.");
  if (timelines.size() > kMostShown)
    report.item(fmt::format("and {} more", timelines.size() - kMostShown));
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
               "share: the tensor's part of the communication time, which fused tensors divide.");
  if (ranked.size() > kMostTensors)
    report.item(fmt::format("and {} more; --format csv lists all", ranked.size() - kMostTensors));
}

/// Adds one timeline to the report, and returns its fields.
Fields add_timeline(Report& report, const TimelineSummary& timeline, bool is_the_answers) {
  const std::vector<std::string> conclusions = timeline_answer(timeline).sentences();
  const Table stages = stages_table(timeline);
  Table tensors = tensor_stages_table(timeline);
  if (!is_the_answers) report.section(timeline.library + " timeline " + timeline.file, conclusions);
  report.heading("Stages in " + timeline.file + ", over all tensors");
  report.table(
      stages.view({{"stage", "stage"}, {"kind", "kind"}, {"count", "count"}, {"time", "time_us"}}));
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
  std::vector<const TimelineSummary*> ranked;
  std::vector<std::string> libraries;
  for (const TimelineSummary& timeline : timelines) {
    ranked.push_back(&timeline);
    add_new_notes({timeline.library}, libraries);
  }
  sort_by(ranked, [](const TimelineSummary* each) {
    return std::pair(!has_straggler(*each), -comm_us(*each));
  });
  const TimelineSummary& first = *ranked.front();
  Answer answer = timeline_answer(first);
  if (ranked.size() > 1) {
    answer.items.insert(
        answer.items.begin(),
        {fmt::format("These figures are from {}, which {}.", short_file(first),
                     has_straggler(first) ? "shows a straggler" : "has the most communication")});
  }
  Report report;
  report.title(all_of_text(libraries) + (ranked.size() > 1 ? " timelines" : " timeline"));
  add_overview(report, ranked);
  report.begin(Part::details);
  Value::List all;
  for (const TimelineSummary& timeline : timelines)
    all.emplace_back(add_timeline(report, timeline, &timeline == &first));
  report.fields = {{"timelines", all}};
  end_with(report, answer, notes);
  report.asides.emplace_back("A timeline holds no compute, so overlap cannot be read from it.");
  return report;
}

}  // namespace overlap
