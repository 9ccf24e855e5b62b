#include "harness/output/text_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.hpp"

namespace overlap::inline output {

Table without_empty_columns(const Table& table) {
  Table kept{{}, std::vector<std::vector<std::string>>(table.rows.size())};
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (std::ranges::all_of(table.rows, [&](const auto& row) { return row[column].empty(); }))
      continue;
    kept.columns.push_back(table.columns[column]);
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      kept.rows[row].push_back(table.rows[row][column]);
    }
  }
  return kept;
}

std::string to_aligned_text(const Table& table, std::string_view indent) {
  std::vector<std::vector<std::string>> rows = table.rows;
  rows.insert(rows.begin(), column_names(table));
  std::vector<std::size_t> widths(table.columns.size());
  for (auto& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < widths.size(); ++i) {
      line += table.columns[i].numeric ? fmt::format("{:>{}}  ", row[i], widths[i])
                                       : fmt::format("{:<{}}  ", row[i], widths[i]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (std::string_view("\\`*_[]<>|&#~$").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string to_markdown(const Table& table) {
  const auto line = [](std::vector<std::string> cells) {
    for (std::string& cell : cells) cell = markdown_text(cell);
    return "| " + join(cells, " | ") + " |\n";
  };
  std::vector<std::string> rules;
  for (const Column& column : table.columns) rules.emplace_back(column.numeric ? "---:" : "---");
  std::string text = line(column_names(table)) + line(rules);
  for (const auto& row : table.rows) text += line(row);
  return text;
}

std::string wrapped(std::string_view first_prefix, std::string_view text) {
  constexpr std::size_t kWidth = 100;
  std::string result;
  std::string line(first_prefix);
  for (const std::string& word : split(printable(text), ' ')) {
    const bool has_words = line.size() > first_prefix.size();
    if (has_words && line.size() + 1 + word.size() > kWidth) {
      result += line + "\n";
      line = std::string(first_prefix.size(), ' ') + word;
    } else {
      line += (has_words ? " " : "") + word;
    }
  }
  return result + line + "\n";
}

}  // namespace overlap::inline output
