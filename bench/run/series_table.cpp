#include "bench/run/series_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/model/axes.hpp"
#include "harness/results/summary_table.hpp"

namespace overlap::inline run {
namespace {

std::string time_of(const Summary& summary, Figure figure) {
  return Cell::time(summary[figure]).for_people();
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
      left < facts.sms && has_knob(item.compute, KernelKnob::sm_carveout) &&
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
        time_of(summary, &Figures::solo_to_host_us), time_of(summary, &Figures::solo_reduce_us),
        time_of(summary, &Figures::solo_to_device_us), time_of(summary, &Figures::to_host_us),
        time_of(summary, &Figures::reduce_us), time_of(summary, &Figures::to_device_us)));
  }
}

/// A row for each size that was measured.
Table sizes_view(std::vector<Summary> series, const RunFacts& facts) {
  const Case item = series.front().item;
  // Ranks always wait a little, and the table is wide.
  constexpr double kWaitWorthShowing = 0.05;
  const bool ranks_wait = std::ranges::any_of(series, [](const Summary& each) {
    return each[&Figures::rank_wait_us].median >
           kWaitWorthShowing * each[&Figures::overlap_us].median;
  });
  std::vector<Heading> headings = {{"size", "size_bytes"},
                                   {"comm", "comm_us"},
                                   {"busbw", "busbw_gb_per_s"},
                                   {"overlap", "overlap_us"},
                                   {"lost", "compute_lost_us"},
                                   {"cover", "coverage"},
                                   {"compute slowdown", "compute_slowdown"},
                                   {"comm slowdown", "comm_slowdown"}};
  if (ranks_wait) headings.push_back({"rank wait", "rank_wait_us"});
  if (item.has_compute() && item.has_collective()) headings.push_back({"speed-up", "speedup"});
  headings.insert(headings.end(), {{"load", "load_achieved"}, {"flags", "flags"}});
  std::erase_if(series, [](const Summary& each) { return each.status != Status::ok; });
  return summary_table(series, facts).view(headings).without_empty_columns();
}

}  // namespace

std::string kernel_heading(const std::vector<Summary>& series) {
  const Case& item = series.front().item;
  if (!item.has_compute()) return "";
  const int calls = std::ranges::max(series, {}, &Summary::calls).calls;
  return item.compute.text + (calls > 0 ? fmt::format(" x {}", calls) : "");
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
      shared.push_back("compute alone " + time_of(pooled, &Figures::compute_us));
    if (item.has_collective()) shared.push_back("serial " + time_of(pooled, &Figures::serial_us));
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

void add_series(Report& report, const std::vector<Summary>& series, const RunFacts& facts) {
  report.heading(series_heading(series));
  if (Table sizes = sizes_view(series, facts); !sizes.rows().empty())
    report.table(std::move(sizes));
  report.items(series_remarks(series, facts));
}

}  // namespace overlap::inline run
