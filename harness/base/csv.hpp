#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace overlap::inline base {

struct CsvRow {
  unsigned line = 0;
  std::vector<std::string> cells;  // trimmed and unquoted
  bool commented = false;          // the line starts with #, which its first cell keeps
};

/// The rows that hold anything. `separator` is ',', ';' or a tab.
std::vector<CsvRow> parse_csv(const std::string& file_name, std::string_view text, char separator,
                              std::size_t most_rows = SIZE_MAX);

/// The inverse of csv_line. Throws InputError.
std::vector<std::string> csv_cells(const std::string& line);

/// Quoted where it must be. Text that a spreadsheet would run as a formula gets a leading
/// apostrophe.
std::string csv_cell(std::string cell);
std::string csv_line(const std::vector<std::string>& cells);

}  // namespace overlap::inline base
