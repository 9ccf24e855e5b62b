#include "harness/config/csv_table.hpp"

#include <algorithm>

namespace overlap {

CsvTable find_table(const std::string& file_name, std::string_view text,
                    std::size_t (*known_columns)(const CsvRow&), bool (*is_title)(const CsvRow&)) {
  constexpr std::size_t kMostRows = 100000;
  std::string lines(text);
  if (lines.find('\n') == std::string::npos) std::ranges::replace(lines, '\r', '\n');
  CsvTable best{',', parse_csv(file_name, lines, ',', kMostRows)};
  for (const char separator : {',', ';', '\t'}) {
    std::vector<CsvRow> rows = parse_csv(file_name, lines, separator, kMostRows);
    rows.erase(rows.begin(), std::ranges::find_if_not(rows, is_title));
    if (rows.empty()) continue;
    if (best.rows.empty() || known_columns(rows[0]) > known_columns(best.rows[0])) {
      best = {separator, std::move(rows)};
    }
  }
  if (best.rows.empty()) return best;
  // The header comes again where two lists were joined end to end.
  const CsvRow header = best.rows[0];
  std::erase_if(best.rows, [&](const CsvRow& row) {
    return row.line != header.line && row.cells == header.cells;
  });
  return best;
}

}  // namespace overlap
