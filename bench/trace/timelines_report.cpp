#include <nlohmann/json.hpp>

#include "bench/trace/cells.hpp"
#include "bench/trace/report.hpp"
#include "harness/output/text_table.hpp"

namespace overlap::inline trace {
namespace {

double time_of(const std::map<StageKind, double>& kinds, StageKind kind) {
  const auto found = kinds.find(kind);
  return found == kinds.end() ? 0 : found->second;
}

/// A row for each tensor and stage.
Table data_table(const std::vector<TimelineSummary>& timelines) {
  Table table{{{"rank", true},
               {"tensor"},
               {"stage"},
               {"kind"},
               {"count", true},
               {"time_us", true},
               {"share_us", true},
               {"stage_us", true},
               {"bytes", true},
               {"partitions", true},
               {"source"},
               {"file"}},
              {}};
  for (const TimelineSummary& timeline : timelines) {
    std::map<std::string, double> stages_us;
    for (const StageTime& stage : timeline.stages) stages_us[stage.stage] = stage.time_us;
    for (const TensorTime& tensor : timeline.tensors) {
      for (const StageTime& stage : tensor.stages) {
        table.rows.push_back({optional_cell(timeline.rank), tensor.name, stage.stage,
                              name_of(stage.kind), std::to_string(stage.count),
                              decimal_cell(stage.time_us), decimal_cell(stage.share_us),
                              decimal_cell(stages_us[stage.stage]), optional_cell(tensor.bytes),
                              std::to_string(tensor.partitions), timeline.library, timeline.file});
      }
    }
  }
  return table;
}

std::vector<std::string> conclusions_of(const TimelineSummary& timeline) {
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
                        percent_cell(percent(comm_us, timeline.span_us)),
                        counted(static_cast<std::size_t>(sent), "tensor"))};
  const auto alone = [&](StageKind kind) {
    return time_cell(time_of(timeline.without_comm_us, kind));
  };
  lines.push_back(
      fmt::format("With nothing being sent, tensors are in negotiation for {}, queued for {}, "
                  "copied for {} and in set-up for {}.",
                  alone(negotiation), alone(queueing), alone(copy), alone(setup)));
  if (time_of(timeline.kinds_us, setup) > comm_us)
    lines.emplace_back(
        "Set-up outweighs communication, so this is the job's start. Record later steps.");
  std::size_t negotiations = 0;
  for (const auto& [rank, count] : timeline.last_to_report) negotiations += count;
  for (const auto& [rank, count] : timeline.last_to_report) {
    if (negotiations >= kLeastRounds && 3 * count > 2 * negotiations)
      lines.push_back(fmt::format("Rank {} is the last to be ready in {} of {} negotiations.", rank,
                                  count, negotiations));
  }
  lines.emplace_back(
      "This timeline holds no compute, so overlap cannot be read from it. For that, "
      "record a PyTorch profiler or Nsight Systems trace.");
  return lines;
}

Table stage_table(const TimelineSummary& timeline, bool for_people) {
  Table table{{{"stage"}, {"kind"}, {"count", true}, {for_people ? "time" : "time_us", true}}, {}};
  for (const StageTime& stage : timeline.stages) {
    table.rows.push_back({stage.stage, name_of(stage.kind), std::to_string(stage.count),
                          for_people ? time_cell(stage.time_us) : decimal_cell(stage.time_us)});
  }
  return table;
}

void add_tensors(Page& page, const TimelineSummary& timeline) {
  using enum StageKind;
  constexpr std::size_t kMostTensors = 15;
  std::multimap<double, const TensorTime*, std::greater<>> ranked;
  for (const TensorTime& tensor : timeline.tensors) {
    if (tensor.comm_share_us > 0) ranked.emplace(tensor.comm_share_us, &tensor);
  }
  if (ranked.empty()) return;
  Table table{{{"share", true},
               {"communication", true},
               {"negotiation", true},
               {"queueing", true},
               {"bytes", true},
               {"partitions", true},
               {"tensor"}},
              {}};
  for (const auto& [share_us, tensor] : ranked) {
    if (table.rows.size() == kMostTensors) break;
    const auto time = [&, &kinds = tensor->kinds_us](StageKind kind) {
      return time_cell(time_of(kinds, kind));
    };
    table.rows.push_back({time_cell(share_us), time(communication), time(negotiation),
                          time(queueing), optional_cell(tensor->bytes),
                          tensor->partitions > 1 ? std::to_string(tensor->partitions) : "",
                          tensor->name});
  }
  page.heading("Tensors, by their share of the communication");
  page.table(without_empty_columns(table));
  if (ranked.size() > kMostTensors)
    page.item(fmt::format("and {} more; --format csv lists all", ranked.size() - kMostTensors));
}

Json as_json(const TimelineSummary& timeline) {
  Json json = {{"file", timeline.file},
               {"source", timeline.library},
               {"rank", timeline.rank ? Json(*timeline.rank) : Json()},
               {"conclusions", conclusions_of(timeline)},
               {"span_us", timeline.span_us}};
  for (const auto& [name, kind] : names<StageKind>().spellings)
    json[std::string(name) + "_us"] = time_of(timeline.kinds_us, kind);
  json["stages"] = json_rows(stage_table(timeline, false));
  json["tensors"] = json_rows(data_table({timeline}));
  return json;
}

}  // namespace

std::string timelines_report(const std::vector<TimelineSummary>& timelines, const Notes& notes,
                             Format format) {
  if (format == Format::csv) return to_csv(data_table(timelines));
  if (format == Format::json) {
    Json all = Json::array();
    for (const TimelineSummary& timeline : timelines) all.push_back(as_json(timeline));
    return json_text({{"timelines", all}, {"notes", notes}});
  }
  Page page(format);
  for (const TimelineSummary& timeline : timelines) {
    page.heading(timeline.library + " timeline " + timeline.file);
    for (const std::string& line : conclusions_of(timeline)) page.item(line);
    page.heading("Stages, over all tensors");
    page.table(stage_table(timeline, true));
    add_tensors(page, timeline);
  }
  add_notes(page, notes);
  return page.text();
}

}  // namespace overlap::inline trace
