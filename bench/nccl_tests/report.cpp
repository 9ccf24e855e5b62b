#include "bench/nccl_tests/report.hpp"

#include <nlohmann/json.hpp>

#include "bench/trace/cells.hpp"
#include "harness/base/sort_by.hpp"
#include "harness/output/text_table.hpp"

namespace overlap::inline nccl_tests {
namespace {

using Rows = std::vector<NcclTestsRow>;

Table data_table() {
  return {{{"collective"},
           {"size_bytes", true},
           {"comm_us", true},
           {"busbw_gb_per_s", true},
           {"algbw_gb_per_s", true},
           {"in_place_us", true},
           {"ranks", true},
           {"dtype"},
           {"redop"},
           {"root", true},
           {"check"},
           {"gpu"},
           {"file"},
           {"table", true}},
          {}};
}

void add_rows(Table& data, const NcclTestsLog& log, std::size_t position) {
  const NcclTestsTable& table = log.tables[position];
  for (const NcclTestsRow& row : table.rows) {
    data.rows.push_back({table.collective, std::to_string(row.size), decimal_cell(row.time_us),
                         decimal_cell(row.busbw_gb_per_s, 2), decimal_cell(row.algbw_gb_per_s, 2),
                         decimal_cell(row.in_place_us),
                         table.ranks > 0 ? std::to_string(table.ranks) : "", row.type, row.redop,
                         row.root < 0 ? "" : std::to_string(row.root),
                         table.wrong_data ? "failed"
                         : row.checked    ? "on"
                                          : "off",
                         join(table.devices, " + "), log.name, std::to_string(position + 1)});
  }
}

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

Table reading_table(const Rows& rows) {
  Table table{{{"size", true},
               {"type"},
               {"op"},
               {"root", true},
               {"time", true},
               {"algbw GB/s", true},
               {"busbw GB/s", true},
               {"in-place", true}},
              {}};
  const bool mixed = !is_one_sweep(rows);
  for (const NcclTestsRow& row : rows) {
    table.rows.push_back({format_bytes(row.size), row.type, mixed ? row.redop : "",
                          mixed && row.root >= 0 ? std::to_string(row.root) : "",
                          time_cell(row.time_us), decimal_cell(row.algbw_gb_per_s, 2),
                          decimal_cell(row.busbw_gb_per_s, 2), time_cell(row.in_place_us)});
  }
  return without_empty_columns(table);
}

Json as_json(const NcclTestsLog& log, std::size_t position) {
  const NcclTestsTable& table = log.tables[position];
  Table data = data_table();
  add_rows(data, log, position);
  return {{"file", log.name},
          {"collective", table.collective},
          {"collective_inferred", table.collective_inferred},
          {"ranks", table.ranks > 0 ? Json(table.ranks) : Json()},
          {"ranks_inferred", table.ranks_inferred},
          {"gpus", table.devices},
          {"hosts", table.hosts},
          {"nccl_version", table.nccl_version},
          {"wrong_data", table.wrong_data},
          {"conclusions", conclusions_of(table)},
          {"rows", json_rows(data)},
          {"notes", nccl_tests_notes(table)}};
}

}  // namespace

std::vector<std::string> nccl_tests_notes(const NcclTestsTable& table) {
  std::vector<std::string> notes = table.notes;
  if (table.collective_inferred)
    notes.push_back("The log does not name its collective; its columns are those of " +
                    table.collective + ".");
  if (table.ranks_inferred)
    notes.emplace_back("The number of ranks is worked out from the figures.");
  return notes;
}

std::string nccl_tests_report(const std::vector<NcclTestsLog>& logs, Format format) {
  Table data = data_table();
  Json tables = Json::array();
  Page page(format);
  for (const NcclTestsLog& log : logs) {
    for (std::size_t i = 0; i < log.tables.size(); ++i) {
      const NcclTestsTable& table = log.tables[i];
      if (format == Format::csv) {
        add_rows(data, log, i);
      } else if (format == Format::json) {
        tables.push_back(as_json(log, i));
      } else {
        page.heading(heading_of(table));
        for (const std::string& line : conclusions_of(table)) page.item(line);
        for (const std::string& note : nccl_tests_notes(table)) page.item(note);
        page.heading("One collective, out-of-place, from " + log.name);
        page.table(reading_table(table.rows));
      }
    }
  }
  if (format == Format::csv) return to_csv(data);
  return format == Format::json ? json_text({{"source", "nccl-tests"}, {"tables", tables}})
                                : page.text();
}

}  // namespace overlap::inline nccl_tests
