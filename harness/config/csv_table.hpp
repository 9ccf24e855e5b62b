#pragma once

#include "harness/core/csv.hpp"

namespace overlap {

struct CsvTable {
  char separator = ',';
  std::vector<CsvRow> rows;  // the header first, and only once
};

/// The table in a file as a person saved it, under the separator that gives its header most known
/// columns. Where every row looks like a title, all the rows, so that the caller can name the
/// fault.
CsvTable find_table(const std::string& file_name, std::string_view text,
                    std::size_t (*known_columns)(const CsvRow&), bool (*is_title)(const CsvRow&));

}  // namespace overlap
