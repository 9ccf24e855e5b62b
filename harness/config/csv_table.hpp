#pragma once

#include <string>
#include <vector>

#include "harness/base/csv.hpp"

namespace overlap {

/// What a kind of table looks like.
struct TableShape {
  std::size_t (*known_columns)(const CsvRow&);
  bool (*is_title)(const CsvRow&);
  /// Whether the column under this heading holds the user's own words.
  bool (*is_free_text)(const std::string& heading);
};

struct CsvTable {
  char separator = ',';
  std::vector<CsvRow> rows;  // the header first, and only once
};

/// The table in a file as a person saved it, under the separator that gives its header most known
/// columns. Where every row looks like a title, all the rows, so that the caller can name the
/// fault. Adds a note on each line that could be a comment or a row.
CsvTable find_table(const std::string& file_name, std::string_view text, const TableShape& shape,
                    std::vector<std::string>& notes);

/// How one file writes its numbers: 1,234.5 or 1.234,5 or 1 234,5.
class NumberStyle {
 public:
  /// Learns the decimal mark from the cells that can be read only one way.
  NumberStyle(const std::vector<std::string>& cells, char separator);

  /// The cell with a point for decimals and no grouping; a unit after the number is kept.
  /// `whole` says that the bare number has no fraction. Throws InputError where it is ambiguous.
  std::string plain(const std::string& cell, bool whole) const;

 private:
  char decimal_mark_ = 0;  // 0 where the file does not show it
};

}  // namespace overlap
