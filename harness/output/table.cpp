#include "harness/output/table.hpp"

#include "harness/base/csv.hpp"

namespace overlap::inline output {

std::vector<std::string> column_names(const Table& table) {
  std::vector<std::string> names;
  for (const Column& column : table.columns) names.push_back(column.name);
  return names;
}

std::string to_csv(const Table& table) {
  std::string text = csv_line(column_names(table));
  for (const auto& row : table.rows) text += csv_line(row);
  return text;
}

}  // namespace overlap::inline output
