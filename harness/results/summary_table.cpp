#include "harness/results/summary_table.hpp"

#include <fmt/format.h>

#include "harness/base/csv.hpp"
#include "harness/results/row.hpp"

namespace overlap::inline results {
namespace {

constexpr std::pair<const char*, Figure> kDetails[] = {
    {"in_flight_us", &Figures::in_flight_us},
    {"stall_us", &Figures::stall_us},
    {"collective_cpu_us", &Figures::collective_cpu_us},
    {"solo_to_host_us", &Figures::solo_to_host_us},
    {"solo_reduce_us", &Figures::solo_reduce_us},
    {"solo_to_device_us", &Figures::solo_to_device_us},
    {"to_host_us", &Figures::to_host_us},
    {"reduce_us", &Figures::reduce_us},
    {"to_device_us", &Figures::to_device_us},
    {"compute_clock_mhz", &Figures::compute_clock_mhz},
    {"overlap_clock_mhz", &Figures::overlap_clock_mhz},
    {"compute_power_w", &Figures::compute_power_w},
    {"overlap_power_w", &Figures::overlap_power_w}};

void add_ratio(Row& row, const std::string& name, const Summary& summary, Figure figure,
               const char* above, const char* below) {
  row.estimate(name, summary[figure], 4);
  const char* const words[] = {"", above, below, "tied", "inconclusive"};
  row.text(name + "_verdict", words[static_cast<std::size_t>(summary.verdict(figure))]);
}

Row summary_row(const Summary& summary, const RunFacts& facts) {
  const auto median_of = [&](Figure figure) { return summary[figure].median; };
  Row row = case_row(summary.item, summary.calls, facts);
  row.text("status", name_of(summary.status));
  row.text("reason", summary.reason);
  row.number("rounds", static_cast<double>(summary.rounds.size()), 0);
  row.estimate("compute_us", summary[&Figures::compute_us], 3);
  row.estimate("comm_us", summary[&Figures::comm_us], 3);
  row.estimate("serial_us", summary[&Figures::serial_us], 3);
  row.estimate("overlap_us", summary[&Figures::overlap_us], 3);
  row.number("compute_lost_us", median_of(&Figures::compute_lost_us), 3);
  row.number("coverage", median_of(&Figures::coverage), 4);
  row.number("hidden", median_of(&Figures::hidden), 4);
  const double comm_us = median_of(&Figures::comm_us);
  row.number("algbw_gb_per_s", summary.algbw_gb_per_s(comm_us), 6);
  row.number("busbw_gb_per_s", summary.busbw_gb_per_s(comm_us, facts.ranks), 6);
  add_ratio(row, "compute_slowdown", summary, &Figures::compute_slowdown, "slower", "faster");
  add_ratio(row, "comm_slowdown", summary, &Figures::comm_slowdown, "slower", "faster");
  add_ratio(row, "speedup", summary, &Figures::speedup, "faster", "slower");
  row.number("ideal_speedup", median_of(&Figures::ideal_speedup), 4);
  row.number("stamp_ratio", median_of(&Figures::stamp_ratio), 4);
  row.number("call_p99_us", summary.call_p99_us, 3);
  row.number("call_max_us", summary.call_max_us, 3);
  row.number("worst_rank", summary.worst_rank, 0);
  row.number("worst_rank_slowdown", summary.worst_rank_slowdown, 4);
  row.number("load_achieved", median_of(&Figures::load_achieved), 3);
  row.text("load_unit", load_unit(summary.item.load.kind));
  for (const auto& [name, figure] : kDetails) row.number(name, median_of(figure), 3);
  row.text("throttle", join(summary.throttle, " "));
  for (const auto& [name, number] : kObservedNumbers) row.number(name, summary.observed.*number, 3);
  for (const auto& [name, text] : kObservedTexts) row.text(name, summary.observed.*text);
  if (summary.item.replays()) {
    row.text("stage", name_of(summary.stage));
    row.number("buckets", summary.buckets, 0);
  }
  row.text("processor", facts.processor);
  row.text("check", facts.checked ? "on" : "off");
  row.text("flags", flag_names(summary));
  row.text("notes", join(summary.notes, fmt::format(" {} ", kNoteSeparator)));
  row.number("rank_wait_us", median_of(&Figures::rank_wait_us), 3);
  row.number("repeats", summary.repeats, 0);
  row.number("method_version", summary.method_version, 0);
  return row;
}

}  // namespace

Table summary_table(const std::vector<Summary>& summaries, const RunFacts& facts) {
  Table table;
  summary_row({}, facts).append_to(table);  // for the columns, if there is no case
  table.rows.clear();
  for (const Summary& summary : summaries) summary_row(summary, facts).append_to(table);
  return table;
}

std::string summary_header(const Case& item) {
  return csv_line(column_names(summary_table({{item}}, {})));
}

Table case_table(const std::vector<Case>& cases, BackendKind backend, int ranks) {
  Table table;
  for (const Case& item : cases) case_row(item, item.calls, {backend, ranks}).append_to(table);
  return table;
}

}  // namespace overlap::inline results
