#include "bench/results/summary_table.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "harness/cases/axes.hpp"
#include "harness/contest/contest.hpp"
#include "harness/output/report.hpp"

namespace overlap {
namespace {

Cell cell_of(FigureUnit unit, const Estimate& figure) {
  switch (unit) {
    case FigureUnit::time: return Cell::time(figure);
    case FigureUnit::ratio: return Cell::ratio(figure);
    case FigureUnit::share: return Cell::share(figure);
    case FigureUnit::number: return Cell::number(figure.median, 3);
  }
  throw std::logic_error("a figure has no unit");
}

void add_figures(Row& row, const Summary& summary) {
  for (const FigureRow& figure : figure_table()) {
    const FigureStyle& style = figure.style;
    if (!style.is_column) continue;
    const std::string name(figure.name);
    const Cell cell = cell_of(style.unit, estimate_of(summary.rounds, figure));
    if (!style.has_interval) {
      row.add(name, cell);
      continue;
    }
    row.add_with_interval(name, cell);
    if (style.unit != FigureUnit::ratio || figure.member == nullptr) continue;
    const Verdict verdict = summary.verdict(figure.member);
    row.add(name + "_verdict", style.higher_is_better ? verdict_word(verdict, "faster", "slower")
                                                      : verdict_word(verdict, "slower", "faster"));
  }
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
  row.add("method_version", Cell::count(summary.method_version));
  row.add("processor", facts.processor);
  row.add("check", facts.checked ? "on" : "off");
  row.add("flags", flag_names(summary));
  row.add("notes", join(summary.notes, fmt::format(" {} ", kNoteSeparator)));
}

/// What its contest says of a case. Without a rival, that is only how it compares with serial.
struct Outcome {
  Estimate gain_over_serial;
  Verdict overlap = Verdict::none;
  Estimate over_best;
  std::string verdict;
  bool is_pick = false;
};

std::map<const Summary*, Outcome> outcomes_of(const std::vector<Summary>& summaries) {
  std::map<const Summary*, Outcome> outcomes;
  for (const Contest& contest : contests_in(summaries)) {
    for (const Placing& each : contest.placings) {
      const Summary& summary = *each.summary;
      const bool is_judged = contest.favourite != nullptr && each.is_judged();
      outcomes[&summary] = {contest.gain_over_serial(summary), contest.overlap_verdict(summary),
                            contest.contenders.size() > 1 ? each.over_best : Estimate{},
                            is_judged ? name_of(each.verdict) : "", &summary == contest.pick};
    }
  }
  return outcomes;
}

void add_outcome(Row& row, const Outcome& outcome) {
  row.add_with_interval("over_best", Cell::ratio(outcome.over_best));
  row.add("verdict", verdict_cell(outcome.verdict, outcome.is_pick));
  row.add("pick", outcome.is_pick ? "yes" : "");
  row.add_with_interval("gain_over_serial", Cell::ratio(outcome.gain_over_serial));
  row.add("gain_over_serial_verdict", verdict_word(outcome.overlap, "faster", "slower"));
}

Row summary_row(const Summary& summary, const RunFacts& facts, const Outcome& outcome = {}) {
  Row row = case_row(summary.item, summary.calls, facts);
  row.add("status", name_of(summary.status));
  row.add("reason", summary.reason);
  row.add("rounds", Cell::count(summary.rounds.size()));
  row.add("launches", Cell::count(summary.launches()));
  row.add("stage", name_of(summary.stage));
  row.add("repeats", Cell::count(summary.repeats));
  if (find_axis("bucket")->is_for(summary.item.family()))
    row.add("buckets", Cell::count(summary.buckets));
  add_figures(row, summary);
  add_bandwidths(row, summary, facts.ranks);
  add_tails(row, summary);
  add_load(row, summary);
  row.add_with_interval("sustained_slowdown", Cell::ratio(summary.sustained.overlap));
  row.add("sustained_clock_mhz", Cell::count(summary.sustained.clock_mhz));
  if (facts.depth == Depth::operations) {  // a search has its verdicts in finalists.csv
    row.add_with_interval("sustained_serial_slowdown", Cell::ratio(summary.sustained.serial));
    add_outcome(row, outcome);
  }
  add_circumstances(row, summary, facts);
  return row;
}

}  // namespace

Row case_row(const Case& item, int calls, const RunFacts& facts) {
  Row row;
  row.add("case", case_name(item));
  row.add("backend", facts.backend_label());
  row.add("ranks", Cell::count(facts.ranks));
  for (const Axis& axis : axes()) {
    if (!axis.is_for(item.family())) continue;
    std::string name = axis.name;
    std::ranges::replace(name, '-', '_');
    if (axis.type == ValueType::bytes) {
      row.add(name + "_bytes",
              Cell::bytes(axis.is_default(item) ? 0 : parse_bytes(axis.get(item))));
    } else if (axis.type == ValueType::count) {
      row.add(name, Cell::count(calls > 0 ? calls : kNone));  // what `auto` came to
    } else if (axis.type == ValueType::bytes_or_default && !axis.is_default(item)) {
      row.add(name, std::to_string(parse_bytes(axis.get(item))));
    } else {
      row.add(name, axis.get(item));
    }
  }
  return row;
}

Cell verdict_cell(const std::string& verdict, bool is_pick) {
  return Cell(verdict).shown_as(is_pick                                      ? "recommended"
                                : verdict == name_of(SettingVerdict::best)   ? "fastest"
                                : verdict == name_of(SettingVerdict::tied)   ? "within noise"
                                : verdict == name_of(SettingVerdict::slower) ? "slower than best"
                                                                             : verdict);
}

Table summary_table(const std::vector<Summary>& summaries, const RunFacts& facts) {
  if (summaries.empty()) return Table::with_columns_of(summary_row({}, facts));
  Table table;
  std::map<const Summary*, Outcome> outcomes = outcomes_of(summaries);
  for (const Summary& summary : summaries)
    table.add(summary_row(summary, facts, outcomes[&summary]));
  return table;
}

std::string summary_header(const Case& item, const RunFacts& facts) {
  return to_csv(Table::with_columns_of(summary_row({item}, facts)));
}

}  // namespace overlap
