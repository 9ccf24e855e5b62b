#include "harness/results/summary_table.hpp"

#include <fmt/format.h>

#include "harness/output/render.hpp"
#include "harness/results/case_row.hpp"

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
  row.add_with_interval(name, Cell::ratio(summary[figure]));
  row.add(name + "_verdict", verdict_word(summary.verdict(figure), above, below));
}

void add_bandwidths(Row& row, const Summary& summary, int ranks) {
  const double comm_us = summary[&Figures::comm_us].median;
  const double busbw = summary.busbw_gb_per_s(comm_us, ranks);
  row.add("algbw_gb_per_s", Cell::number(summary.algbw_gb_per_s(comm_us), 6));
  row.add("busbw_gb_per_s",
          Cell::number(busbw, 6).shown_as(format_number(busbw, busbw < 1 ? 3 : 1, " GB/s")));
}

void add_tails(Row& row, const Summary& summary) {
  row.add("call_p99_us", Cell::time(summary.call_p99_us));
  row.add("call_max_us", Cell::time(summary.call_max_us));
  row.add("worst_rank", Cell::count(summary.worst_rank));
  row.add("worst_rank_slowdown", Cell::ratio({summary.worst_rank_slowdown}));
}

void add_load(Row& row, const Summary& summary) {
  const double achieved = summary[&Figures::load_achieved].median;
  const std::string unit = load_unit(summary.item.load.kind);
  row.add("load_achieved",
          Cell::number(achieved, 3).shown_as(format_number(achieved, 1, " " + unit)));
  row.add("load_unit", unit);
}

void add_circumstances(Row& row, const Summary& summary, const RunFacts& facts) {
  row.add("throttle", join(summary.throttle, " "));
  for (const auto& [name, number] : kObservedNumbers)
    row.add(name, Cell::number(summary.observed.*number, 3));
  for (const auto& [name, text] : kObservedTexts) row.add(name, summary.observed.*text);
  if (summary.item.replays()) {
    row.add("stage", name_of(summary.stage));
    row.add("buckets", Cell::count(summary.buckets));
  }
  row.add("processor", facts.processor);
  row.add("check", facts.checked ? "on" : "off");
  row.add("flags", flag_names(summary));
  row.add("notes", join(summary.notes, fmt::format(" {} ", kNoteSeparator)));
}

Row summary_row(const Summary& summary, const RunFacts& facts) {
  Row row = case_row(summary.item, summary.calls, facts);
  row.add("status", name_of(summary.status));
  row.add("reason", summary.reason);
  row.add("rounds", Cell::count(summary.rounds.size()));
  row.add_with_interval("compute_us", Cell::time(summary[&Figures::compute_us]));
  row.add_with_interval("comm_us", Cell::time(summary[&Figures::comm_us]));
  row.add_with_interval("serial_us", Cell::time(summary[&Figures::serial_us]));
  row.add_with_interval("overlap_us", Cell::time(summary[&Figures::overlap_us]));
  row.add("compute_lost_us", Cell::time(summary[&Figures::compute_lost_us]));
  row.add("coverage", Cell::share(summary[&Figures::coverage]));
  row.add("hidden", Cell::share(summary[&Figures::hidden]));
  add_bandwidths(row, summary, facts.ranks);
  add_ratio(row, "compute_slowdown", summary, &Figures::compute_slowdown, "slower", "faster");
  add_ratio(row, "comm_slowdown", summary, &Figures::comm_slowdown, "slower", "faster");
  add_ratio(row, "speedup", summary, &Figures::speedup, "faster", "slower");
  row.add("ideal_speedup", Cell::ratio(summary[&Figures::ideal_speedup]));
  row.add("stamp_ratio", Cell::ratio(summary[&Figures::stamp_ratio]));
  add_tails(row, summary);
  add_load(row, summary);
  for (const auto& [name, figure] : kDetails)
    row.add(name, Cell::number(summary[figure].median, 3));
  add_circumstances(row, summary, facts);
  row.add("rank_wait_us", Cell::time(summary[&Figures::rank_wait_us]));
  row.add("repeats", Cell::count(summary.repeats));
  row.add("method_version", Cell::count(summary.method_version));
  return row;
}

}  // namespace

Table summary_table(const std::vector<Summary>& summaries, const RunFacts& facts) {
  if (summaries.empty()) return Table::with_columns_of(summary_row({}, facts));
  Table table;
  for (const Summary& summary : summaries) table.add(summary_row(summary, facts));
  return table;
}

std::string summary_header(const Case& item) {
  return to_csv(Table::with_columns_of(summary_row({item}, {})));
}

}  // namespace overlap::inline results
