#pragma once

#include <string>
#include <vector>

namespace overlap::inline output {

struct Column {
  std::string name;
  bool numeric = false;
};

/// Cells of text under named columns. An empty cell is a value that does not apply.
struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;
};

std::vector<std::string> column_names(const Table& table);
std::string to_csv(const Table& table);

}  // namespace overlap::inline output
