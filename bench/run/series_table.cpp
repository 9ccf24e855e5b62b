#include "bench/run/series_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/run/conclusion.hpp"
#include "harness/model/axes.hpp"
#include "harness/output/text_table.hpp"

namespace overlap::inline run {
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
                 const std::function<std::vector<std::string>(const Summary&)>& lines_of) {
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

/// What was asked for stands beside what the profiler saw.
void add_observations(std::vector<std::string>& lines, const Summary& summary,
                      const RunFacts& facts) {
  const Case& item = summary.item;
  const Observed& seen = summary.observed;
  if (!seen.kernel.empty()) {
    lines.push_back(fmt::format("kernel: {}, {:.0f} blocks, {} launch", seen.kernel,
                                seen.kernel_blocks, seen.launch_type));
  }
  if (const int left = facts.sms - item.kernel.sm_carveout;
      left < facts.sms && std::holds_alternative<GemmSpec>(item.compute) &&
      seen.kernel_blocks > left) {
    lines.push_back(
        fmt::format("sm-carveout {} did not limit the grid: {:.0f} blocks for the {} SMs left",
                    item.kernel.sm_carveout, seen.kernel_blocks, left));
  }
  if (applies(seen.ctas)) {
    const std::string asked =
        item.max_ctas == 0
            ? ""
            : fmt::format(" ({} max-ctas {})", seen.ctas > item.max_ctas ? "despite" : "with",
                          item.max_ctas);
    lines.push_back(fmt::format("collective: {:.0f} blocks{}{}", seen.ctas, asked,
                                seen.transport.empty() ? "" : " over " + seen.transport));
  } else if (!item.env.empty() && !seen.transport.empty()) {
    lines.push_back("collective: over " + seen.transport);
  }
  if (!seen.algorithm.empty()) {
    lines.push_back(fmt::format(
        "NCCL chose {} with protocol {}{}", seen.algorithm, seen.protocol,
        applies(seen.channels) ? fmt::format(" on {:.0f} channels", seen.channels) : ""));
  }
  if (summary.has(Flag::late_start))
    lines.push_back("the collective starts " + format_time(seen.start_delay_us) + " late");
  if (summary.has(Flag::throttled)) {
    lines.push_back(fmt::format("{}: {:.0f} MHz after compute alone, {:.0f} MHz after overlap",
                                join(summary.throttle, " and "),
                                summary[&Figures::compute_clock_mhz].median,
                                summary[&Figures::overlap_clock_mhz].median));
  }
  if (summary[&Figures::reduce_us].count > 0) {
    lines.push_back(fmt::format(
        "to host, reduce, to GPU: {}, {}, {} alone; {}, {}, {} overlapped",
        time_cell(summary, &Figures::solo_to_host_us), time_cell(summary, &Figures::solo_reduce_us),
        time_cell(summary, &Figures::solo_to_device_us), time_cell(summary, &Figures::to_host_us),
        time_cell(summary, &Figures::reduce_us), time_cell(summary, &Figures::to_device_us)));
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
    if (std::ranges::count(kElsewhere, axis.name) == 0 && !axis.is_default(item)) {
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
                           "comm slowdown", "rank wait", "speed-up", "load"}) {
    table.columns.push_back({name, true});
  }
  table.columns.push_back({"flags"});
  // Ranks always wait a little, and the table is wide.
  const bool ranks_wait = std::ranges::any_of(series, [](const Summary& each) {
    return each[&Figures::rank_wait_us].median > 0.05 * each[&Figures::overlap_us].median;
  });
  for (const Summary& summary : series) {
    if (summary.status != Status::ok) continue;
    const Case& item = summary.item;
    const double busbw = summary.busbw_gb_per_s(summary[&Figures::comm_us].median, facts.ranks);

    table.rows.push_back(
        {format_bytes(item.size), time_cell(summary, &Figures::comm_us),
         number_cell(busbw, busbw < 1 ? 3 : 1, " GB/s"), time_cell(summary, &Figures::overlap_us),
         time_cell(summary, &Figures::compute_lost_us),
         number_cell(100 * summary[&Figures::coverage].median, 0, "%"),
         format_ratio(summary[&Figures::compute_slowdown]),
         format_ratio(summary[&Figures::comm_slowdown]),
         ranks_wait ? time_cell(summary, &Figures::rank_wait_us) : "",
         item.has_compute() && item.has_collective() ? format_ratio(summary[&Figures::speedup])
                                                     : "",
         number_cell(summary[&Figures::load_achieved].median, 1, " " + load_unit(item.load.kind)),
         flag_names(summary)});
  }
  return without_empty_columns(table);
}

std::vector<std::string> series_remarks(const std::vector<Summary>& series, const RunFacts& facts) {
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
  add_by_size(remarks, series, [&](const Summary& summary) {
    std::vector<std::string> lines = summary.notes;
    add_observations(lines, summary, facts);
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

void add_series(Page& page, const std::vector<Summary>& series, const RunFacts& facts) {
  page.heading(series_heading(series));
  const Table table = series_table(series, facts);
  if (!table.rows.empty()) page.table(table);
  for (const std::string& remark : series_remarks(series, facts)) page.item(remark);
}

}  // namespace overlap::inline run
