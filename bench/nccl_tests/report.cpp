#include "bench/nccl_tests/report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/algorithms.hpp"

namespace overlap {
namespace {

using Rows = std::vector<NcclTestsRow>;

bool is_one_sweep(const Rows& rows) {
  return std::ranges::all_of(rows, [&](const NcclTestsRow& row) {
    return row.type == rows[0].type && row.redop == rows[0].redop && row.root == rows[0].root;
  });
}

std::vector<std::string> conclusions_of(const NcclTestsTable& table) {
  std::vector<std::string> lines;
  if (table.wrong_data)
    lines.emplace_back("nccl-tests found WRONG DATA in this run. Do not rely on its times.");
  if (table.ranks == 1)
    lines.emplace_back("One rank sends nothing, so these are not a link's figures.");
  Rows rows = table.rows;
  std::erase_if(rows, [](const NcclTestsRow& row) { return row.size == 0; });
  sort_by(rows, &NcclTestsRow::size);
  if (!lines.empty() || rows.empty() || rows.front().size == rows.back().size ||
      !is_one_sweep(rows))
    return lines;
  const NcclTestsRow& quickest = *std::ranges::min_element(rows, {}, &NcclTestsRow::time_us);
  lines.push_back(fmt::format("The quickest collective takes {}, at a size of {}.",
                              format_time(quickest.time_us), format_bytes(quickest.size)));
  const NcclTestsRow& peak = *std::ranges::max_element(rows, {}, &NcclTestsRow::busbw_gb_per_s);
  if (peak.busbw_gb_per_s < 0.1) return lines;  // too few digits to compare
  const auto reaching = [&](double share) {
    return format_bytes(std::ranges::find_if(rows, [&](const NcclTestsRow& row) {
                          return row.busbw_gb_per_s >= share * peak.busbw_gb_per_s;
                        })->size);
  };
  lines.push_back(
      fmt::format("Bus bandwidth peaks at {:.2f} GB/s, at {}. It first reaches half of that at {}, "
                  "and 90% at {}.",
                  peak.busbw_gb_per_s, format_bytes(peak.size), reaching(0.5), reaching(0.9)));
  if (const std::string collapse = collapse_in(table); !collapse.empty()) lines.push_back(collapse);
  return lines;
}

std::string heading_of(const NcclTestsTable& table) {
  std::string heading =
      "nccl-tests: " +
      (table.collective == kUnknownCollective ? "an unknown collective" : table.collective);
  if (table.ranks > 0) heading += ", " + counted(static_cast<std::size_t>(table.ranks), "rank");
  if (!table.devices.empty()) heading += " on " + join(table.devices, " + ");
  if (table.hosts.size() > 1) heading += ", " + counted(table.hosts.size(), "host");
  if (!table.nccl_version.empty()) heading += ", NCCL " + table.nccl_version;
  return heading;
}

std::vector<std::string> notes_on(const NcclTestsTable& table) {
  std::vector<std::string> notes = table.notes;
  if (table.collective_inferred)
    notes.push_back("The log does not name its collective; its columns are those of " +
                    table.collective + ".");
  if (table.ranks_inferred)
    notes.emplace_back("The number of ranks is worked out from the figures.");
  return notes;
}

Table sizes_table(const NcclTestsLog& log, std::size_t position, bool is_outlier) {
  const NcclTestsTable& table = log.tables[position];
  const bool mixed = !is_one_sweep(table.rows);
  Table sizes;
  for (const NcclTestsRow& each : table.rows) {
    Row row;
    row.add("collective", table.collective);
    row.add("size_bytes", Cell::bytes(each.size));
    row.add("comm_us", Cell::length(each.time_us));
    row.add("busbw_gb_per_s", Cell::number(each.busbw_gb_per_s, 2));
    row.add("algbw_gb_per_s", Cell::number(each.algbw_gb_per_s, 2));
    row.add("in_place_us", Cell::length(each.in_place_us).shown_if(!table.in_place_only));
    row.add("ranks", Cell::count(table.ranks > 0 ? table.ranks : kNone));
    row.add("dtype", each.type);
    row.add("redop", Cell(each.redop).shown_if(mixed));
    row.add("root", Cell::count(each.root >= 0 ? each.root : kNone).shown_if(mixed));
    row.add("check", table.wrong_data ? "failed" : each.checked ? "on" : "off");
    row.add("gpu", join(table.devices, " + "));
    row.add("file", log.name);
    row.add("table", Cell::count(position + 1));
    row.add("hosts", join(table.hosts, " "));
    row.add("outlier", is_outlier ? "yes" : "");
    sizes.add(std::move(row));
  }
  return sizes;
}

Table sizes_view(const Table& sizes) {
  return sizes
      .view({{"size", "size_bytes"},
             {"type", "dtype"},
             {"op", "redop"},
             {"root", "root"},
             {"time", "comm_us"},
             {"algbw GB/s", "algbw_gb_per_s", "the size divided by the time"},
             {"busbw GB/s", "busbw_gb_per_s", "what each link carries"},
             {"in-place", "in_place_us"}})
      .without_empty_columns();
}

Table peaks_table(const NcclTestsLog& log) {
  Table peaks;
  for (const NcclTestsTable& table : log.tables) {
    const NcclTestsRow peak = std::ranges::max(table.rows, {}, &NcclTestsRow::busbw_gb_per_s);
    Row row;
    row.add("collective", table.collective);
    row.add("ranks", Cell::count(table.ranks > 0 ? table.ranks : kNone));
    row.add("quickest",
            Cell::length(std::ranges::min(table.rows, {}, &NcclTestsRow::time_us).time_us));
    row.add("peak busbw GB/s", Cell::number(peak.busbw_gb_per_s, 2));
    row.add("at size", Cell::bytes(peak.size));
    peaks.add(std::move(row));
  }
  return peaks;
}

/// Adds one table of a log to the report, and returns its fields.
Fields add_table(Report& report, const NcclTestsLog& log, std::size_t position, bool is_outlier) {
  const NcclTestsTable& table = log.tables[position];
  const std::vector<std::string> conclusions = conclusions_of(table);
  const std::vector<std::string> notes = notes_on(table);
  Table sizes = sizes_table(log, position, is_outlier);
  report.heading(heading_of(table));
  report.items(conclusions);
  report.items(notes);
  report.heading(fmt::format("One collective, {}, from {}",
                             table.in_place_only ? "in-place" : "out-of-place", log.name));
  report.table(sizes_view(sizes));

  report.rows.append(sizes);
  if (table.wrong_data)
    report.asides.push_back("warning: " + log.name + ": its " + table.collective +
                            " gave wrong data");
  for (const std::string& note : notes) report.asides.push_back(log.name + ": " + note);
  return {{"file", log.name},
          {"collective", table.collective},
          {"collective_inferred", table.collective_inferred},
          {"ranks", table.ranks > 0 ? Value(table.ranks) : Value()},
          {"ranks_inferred", table.ranks_inferred},
          {"gpus", table.devices},
          {"hosts", table.hosts},
          {"nccl_version", table.nccl_version},
          {"wrong_data", table.wrong_data},
          {"outlier", is_outlier},
          {"conclusions", conclusions},
          {"rows", std::move(sizes)},
          {"notes", notes}};
}

}  // namespace

std::string collapse_in(const NcclTestsTable& table) {
  Rows rows = table.rows;
  sort_by(rows, &NcclTestsRow::size);
  const auto peak = std::ranges::max_element(rows, {}, &NcclTestsRow::busbw_gb_per_s);
  if (!is_one_sweep(rows) || peak->busbw_gb_per_s < 0.1 || peak->size == rows.back().size)
    return "";
  // Protocols and algorithms change with size, which costs less than this.
  const auto has_fallen = [&](const NcclTestsRow& row) {
    return row.busbw_gb_per_s < peak->busbw_gb_per_s / 2;
  };
  const auto first = std::find_if_not(rows.rbegin(), rows.rend(), has_fallen).base();
  if (first == rows.end()) return "";
  return fmt::format(
      "Bus bandwidth collapses at large sizes: it is under half of its peak from {} on, and falls "
      "from {:.2f} GB/s at {} to {:.2f} GB/s at {}.",
      format_bytes(first->size), peak->busbw_gb_per_s, format_bytes(peak->size),
      rows.back().busbw_gb_per_s, format_bytes(rows.back().size));
}

void add_overview(Report& report, const NcclTestsLog& log) {
  constexpr std::size_t kMostRows = 12;
  const bool is_single = log.tables.size() == 1;
  const Table all = is_single ? sizes_view(sizes_table(log, 0, false)) : peaks_table(log);
  const std::size_t count = all.rows().size();
  const std::size_t stride = (count + kMostRows - 1) / kMostRows;
  std::vector<std::size_t> shown;
  for (std::size_t row = (count - 1) % stride; row < count; row += stride) shown.push_back(row);
  report.title(is_single ? heading_of(log.tables.front())
                         : fmt::format("nccl-tests: {} tables in {}", count, log.name));
  report.table(all.only_rows(shown),
               stride == 1 ? "" : fmt::format("These are {} of {} rows.", shown.size(), count));
}

std::vector<std::string> log_findings(const NcclTestsLog& log) {
  const bool is_single = log.tables.size() == 1;
  std::vector<std::string> findings;
  std::vector<std::string> notes;
  for (const NcclTestsTable& table : log.tables) {
    const std::string subject = is_single ? "" : table.collective + ": ";
    // The last conclusion is the weightiest: a collapse, or else the peak.
    std::vector<std::string> conclusions = conclusions_of(table);
    std::ranges::reverse(conclusions);
    if (!is_single && !conclusions.empty())
      conclusions.resize(collapse_in(table).empty() && !table.wrong_data ? 0 : 1);
    for (const std::string& each : conclusions) findings.push_back(subject + each);
    for (const std::string& each : notes_on(table)) add_new_notes({subject + each}, notes);
  }
  if (findings.empty()) {
    findings.emplace_back(
        is_single
            ? "This log is not one sweep of sizes, so it shows no peak of bandwidth."
            : "No table of this log shows wrong data, or bandwidth that collapses at large sizes.");
  }
  add_new_notes(notes, findings);
  return findings;
}

Report log_report(const NcclTestsLog& log, bool is_outlier, Value::List& tables) {
  Report report;
  for (std::size_t i = 0; i < log.tables.size(); ++i)
    tables.emplace_back(add_table(report, log, i, is_outlier));
  return report;
}

}  // namespace overlap
