#include "harness/output/page.hpp"

#include <nlohmann/json.hpp>

#include <fmt/format.h>

#include "harness/output/text_table.hpp"

namespace overlap::inline output {

void Page::heading(const std::string& text) {
  text_ += text_.empty() ? "" : "\n";
  text_ += markdown_ ? "### " + markdown_text(text) + "\n\n" : printable(text) + "\n";
}

void Page::item(const std::string& text) {
  text_ += markdown_ ? "- " + markdown_text(text) + "\n" : wrapped("  ", text);
}

void Page::named_item(const std::string& name, const std::string& text) {
  if (markdown_) return item(name + ": " + text);
  text_ += "  " + printable(name) + "\n" + wrapped("    ", text);
}

void Page::table(const Table& table) {
  text_ += markdown_ ? to_markdown(table) + "\n" : to_aligned_text(table, "  ");
}

void Page::code(const std::vector<std::string>& lines) {
  text_ +=
      markdown_ ? "\n```\n" + join(lines, "\n") + "\n```\n" : "    " + join(lines, "\n    ") + "\n";
}

Json json_rows(const Table& table) {
  Json rows = Json::array();
  for (const auto& cells : table.rows) {
    Json& row = rows.emplace_back();
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const Column& column = table.columns[i];
      row[column.name] = !column.numeric    ? Json(cells[i])
                         : cells[i].empty() ? Json()
                                            : Json::parse(cells[i]);
    }
  }
  return rows;
}

}  // namespace overlap::inline output
