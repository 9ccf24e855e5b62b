#include "harness/report/series_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/core/axes.hpp"
#include "harness/report/conclusion.hpp"
#include "harness/report/text_table.hpp"

namespace overlap {
namespace {

std::string time_cell(const Summary& summary, Figure figure) {
  const double time = summary[figure].median;
  return applies(time) ? format_time(time) : "";
}

std::string number_cell(double value, int decimals, std::string_view unit) {
  return applies(value) ? fmt::format("{:.{}f}{}", value, decimals, unit) : "";
}

/// Each distinct line once, naming its sizes unless it holds for them all.
void add_by_size(std::vector<std::string>& remarks, const std::vector<Summary>& series,
                 std::vector<std::string> (*lines_of)(const Summary&)) {
  std::vector<std::string> order;
  std::map<std::string, std::vector<std::string>> sizes;
  for (const Summary& summary : series) {
    for (const std::string& line : lines_of(summary)) {
      if (!sizes.contains(line)) order.push_back(line);
      sizes[line].push_back(format_bytes(summary.item.size));
    }
  }
  for (const std::string& line : order) {
    const bool everywhere = sizes[line].size() == series.size();
    remarks.push_back(everywhere ? line : fmt::format("{} (at {})", line, join(sizes[line], ", ")));
  }
}

}  // namespace

std::string kernel_heading(const std::vector<Summary>& series) {
  const Case& item = series.front().item;
  if (!item.has_compute()) return "";
  const int calls = std::ranges::max(series, {}, &Summary::calls).calls;
  return format_compute(item.compute) + (calls > 0 ? fmt::format(" x {}", calls) : "");
}

std::string setting_heading(const Case& item) {
  std::vector<std::string> parts;
  if (item.has_collective())
    parts.push_back(name_of(item.collective) + " of " + format_bytes(item.total));
  for (const Axis& axis : axes()) {
    constexpr std::string_view kElsewhere[] = {"compute", "collective", "size", "total", "calls"};
    if (std::ranges::count(kElsewhere, axis.name) == 0 && axis.get(item) != axis.get(Case{})) {
      parts.push_back(axis.name + " " + axis.get(item));
    }
  }
  return join(parts, ", ");
}

std::string series_heading(const std::vector<Summary>& series) {
  const Case& item = series.front().item;
  std::vector<std::string> parts = {kernel_heading(series), setting_heading(item)};
  std::erase(parts, "");
  return parts.empty() ? "nothing" : join(parts, item.has_collective() ? " beside " : ", ");
}

Table series_table(const std::vector<Summary>& series, const RunFacts& facts) {
  Table table;
  for (const char* name : {"size", "comm", "busbw", "overlap", "lost", "cover", "compute slowdown",
                           "comm slowdown", "speed-up", "load"}) {
    table.columns.push_back({name, true});
  }
  table.columns.push_back({"flags"});
  for (const Summary& summary : series) {
    if (summary.status != Status::ok) continue;
    const Case& item = summary.item;
    const double busbw = summary.busbw_gb_per_s(summary[&Figures::comm_us].median, facts.ranks);
    std::vector<std::string> flags;
    for (const Flag flag : summary.flags) flags.push_back(name_of(flag));
    table.rows.push_back(
        {format_bytes(item.size), time_cell(summary, &Figures::comm_us),
         number_cell(busbw, busbw < 1 ? 3 : 1, " GB/s"), time_cell(summary, &Figures::overlap_us),
         time_cell(summary, &Figures::compute_lost_us),
         number_cell(100 * summary[&Figures::coverage].median, 0, "%"),
         format_ratio(summary[&Figures::compute_slowdown]),
         format_ratio(summary[&Figures::comm_slowdown]),
         item.has_compute() && item.has_collective() ? format_ratio(summary[&Figures::speedup])
                                                     : "",
         number_cell(summary[&Figures::load_achieved].median, 1, " " + load_unit(item.load.kind)),
         join(flags, " ")});
  }
  return without_empty_columns(table);
}

std::vector<std::string> series_remarks(const std::vector<Summary>& series) {
  std::vector<std::string> remarks;
  Summary pooled;  // the compute and serial arms are the same at every size
  std::size_t rounds = 0;
  for (const Summary& summary : series) {
    pooled.rounds.insert(pooled.rounds.end(), summary.rounds.begin(), summary.rounds.end());
    rounds = std::max(rounds, summary.rounds.size());
  }
  if (rounds > 0) {
    const Case& item = series.front().item;
    std::vector<std::string> shared;
    if (item.has_compute())
      shared.push_back("compute alone " + time_cell(pooled, &Figures::compute_us));
    if (item.has_collective()) shared.push_back("serial " + time_cell(pooled, &Figures::serial_us));
    shared.push_back(counted(rounds, "round"));
    remarks.push_back(join(shared, ", "));
  }
  add_by_size(remarks, series, [](const Summary& summary) {
    std::vector<std::string> lines = summary.notes;
    if (summary.missed_each_other()) {
      lines.emplace_back(summary.item.release == Release::paced
                             ? "nothing overlapped: every message waited for the last call"
                             : "nothing overlapped");
    }
    if (summary.status != Status::ok)
      lines.insert(lines.begin(), name_of(summary.status) + ": " + summary.reason);
    return lines;
  });
  return remarks;
}

}  // namespace overlap
