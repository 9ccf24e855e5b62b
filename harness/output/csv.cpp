#include "harness/base/csv.hpp"
#include "harness/output/render.hpp"

namespace overlap {
namespace {

template <typename Text>
std::string line_of(const Table& table, Text text_at) {
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < table.columns().size(); ++i) {
    if (table.columns()[i].for_programs) texts.push_back(text_at(i));
  }
  return texts.empty() ? "" : csv_line(texts);
}

}  // namespace

std::string to_csv_row(const Table& table, std::size_t row) {
  return line_of(table, [&](std::size_t i) { return table.rows()[row][i].for_programs(); });
}

std::string to_csv(const Table& table) {
  std::string text = line_of(table, [&](std::size_t i) { return table.columns()[i].name; });
  for (std::size_t row = 0; row < table.rows().size(); ++row) text += to_csv_row(table, row);
  return text;
}

}  // namespace overlap
