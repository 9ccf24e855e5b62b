#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace overlap {

struct CsvRow {
  unsigned line = 0;
  std::vector<std::string> cells;  // trimmed and unquoted
  bool commented = false;          // the line starts with #, which its first cell keeps
};

/// The rows that hold anything. `separator` is ',', ';' or a tab.
std::vector<CsvRow> parse_csv(const std::string& file_name, std::string_view text, char separator,
                              std::size_t most_rows = SIZE_MAX);

/// The inverse of csv_line. Throws InputError.
std::vector<std::string> csv_cells(const std::string& line, char separator = ',');

/// Quoted where it must be. Text that a spreadsheet would run as a formula gets a leading
/// apostrophe.
std::string csv_cell(std::string cell);
std::string csv_line(const std::vector<std::string>& cells);

/// Finds a row's cells by the names of their columns.
class CsvColumns {
 public:
  /// False if the name has a column already, which it keeps.
  bool add(std::string_view name, std::size_t place) { return places_.emplace(name, place).second; }

  bool has(std::string_view name) const { return places_.contains(name); }
  std::size_t size() const { return places_.size(); }

  /// Null where there is no such column, or the row ends before it.
  const std::string* find(const std::vector<std::string>& row, std::string_view name) const {
    const auto place = places_.find(name);
    return place == places_.end() || place->second >= row.size() ? nullptr : &row[place->second];
  }

 private:
  std::map<std::string, std::size_t, std::less<>> places_;
};

}  // namespace overlap
