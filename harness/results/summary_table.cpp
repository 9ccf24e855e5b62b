#include "harness/results/summary_table.hpp"

#include <fmt/format.h>

#include "harness/core/axes.hpp"

namespace overlap {
namespace {

/// Names each column beside its value, so that the two cannot drift apart.
class Row {
 public:
  void text(std::string name, std::string value) {
    add({std::move(name), false}, std::move(value));
  }
  void number(std::string name, double value, int decimals) {
    add({std::move(name), true}, applies(value) ? fmt::format("{:.{}f}", value, decimals) : "");
  }
  void append_to(Table& table) && {
    table.columns = std::move(columns_);
    table.rows.push_back(std::move(cells_));
  }

 private:
  void add(Column column, std::string cell) {
    columns_.push_back(std::move(column));
    cells_.push_back(std::move(cell));
  }

  std::vector<Column> columns_;
  std::vector<std::string> cells_;
};

Row case_row(const Case& item, int calls, BackendKind backend, int ranks) {
  Row row;
  row.text("case", case_name(item));
  row.text("backend", name_of(backend));
  row.number("ranks", ranks, 0);
  for (const Axis& axis : axes()) {
    if (axis.name == "size" || axis.name == "total") {
      row.number(axis.name + "_bytes", static_cast<double>(parse_bytes(axis.get(item))), 0);
    } else if (axis.name == "calls") {
      row.number("calls", calls > 0 ? calls : kNone, 0);
    } else {
      row.text(axis.name, axis.get(item));
    }
  }
  return row;
}

void add_estimate(Row& row, const std::string& name, const Estimate& estimate, int decimals) {
  row.number(name, estimate.median, decimals);
  row.number(name + "_lo", estimate.lo, decimals);
  row.number(name + "_hi", estimate.hi, decimals);
}

void add_ratio(Row& row, const std::string& name, const Summary& summary, Figure figure,
               const char* above, const char* below) {
  add_estimate(row, name, summary[figure], 4);
  const char* const words[] = {"", above, below, "tied", "inconclusive"};
  row.text(name + "_verdict", words[static_cast<std::size_t>(summary.verdict(figure))]);
}

Row summary_row(const Summary& summary, const RunFacts& facts) {
  const auto median_of = [&](Figure figure) { return summary[figure].median; };
  Row row = case_row(summary.item, summary.calls, facts.backend, facts.ranks);
  row.text("status", name_of(summary.status));
  row.text("reason", summary.reason);
  row.number("rounds", static_cast<double>(summary.rounds.size()), 0);
  add_estimate(row, "compute_us", summary[&Figures::compute_us], 3);
  add_estimate(row, "comm_us", summary[&Figures::comm_us], 3);
  add_estimate(row, "serial_us", summary[&Figures::serial_us], 3);
  add_estimate(row, "overlap_us", summary[&Figures::overlap_us], 3);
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
  row.text("processor", facts.processor);
  row.text("check", facts.checked ? "on" : "off");
  std::vector<std::string> flags;
  for (const Flag flag : summary.flags) flags.push_back(name_of(flag));
  row.text("flags", join(flags, " "));
  row.text("notes", join(summary.notes, fmt::format(" {} ", kNoteSeparator)));
  return row;
}

}  // namespace

Table summary_table(const std::vector<Summary>& summaries, const RunFacts& facts) {
  Table table;
  summary_row({.item = {.size = 1, .total = 1}}, facts).append_to(table);  // for the columns
  table.rows.clear();
  for (const Summary& summary : summaries) summary_row(summary, facts).append_to(table);
  return table;
}

Table case_table(const std::vector<Case>& cases, BackendKind backend, int ranks) {
  Table table;
  for (const Case& item : cases) case_row(item, item.calls, backend, ranks).append_to(table);
  return table;
}

}  // namespace overlap
