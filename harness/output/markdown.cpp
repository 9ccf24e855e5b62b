#include "harness/base/text.hpp"
#include "harness/output/report.hpp"

namespace overlap {
namespace {

/// Text that Markdown will show as it is.
std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (std::string_view("\\`*_[]<>|&#~$").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string table_line(const std::vector<std::string>& cells) {
  return "| " + join(cells, " | ") + " |\n";
}

std::string markdown_table(const Table& table) {
  std::vector<std::string> names;
  std::vector<std::string> rules;
  for (const Column& column : table.columns()) {
    names.push_back(markdown_text(column.name));
    rules.emplace_back(column.numeric ? "---:" : "---");
  }
  std::string text = table_line(names) + table_line(rules);
  for (const auto& row : table.rows()) {
    std::vector<std::string> cells;
    for (const Cell& cell : row) cells.push_back(markdown_text(cell.for_people()));
    text += table_line(cells);
  }
  return text;
}

std::string markdown_of(const Block& block, Legends& legends) {
  using enum Block::Kind;
  switch (block.kind) {
    case title: return markdown_text(block.text) + "\n\n";
    case heading: return "### " + markdown_text(block.text) + "\n\n";
    case verdict: return "**" + markdown_text(block.text) + "**\n\n";
    case item:
    case warning: return "- " + markdown_text(block.text) + "\n";
    case named_item: return "- " + markdown_text(block.name + ": " + block.text) + "\n";
    case code: return "\n```\n" + join(block.lines, "\n") + "\n```\n";
    case table:
    case matrix: {
      const std::string legend = legends.under(block);
      return markdown_table(block.table) + "\n" +
             (legend.empty() ? "" : markdown_text(legend) + "\n\n");
    }
    case checklist: return markdown_table(block.table);
  }
  return "";
}

}  // namespace

std::string to_markdown(const Report& report) {
  std::string text;
  Legends legends;
  for (const Block& block : report.blocks_of({Part::answer, Part::summary, Part::details})) {
    // Straight after a list, anything else would become a part of its last item.
    const std::string own = markdown_of(block, legends);
    const bool stands_apart = !own.starts_with("- ") && block.kind != Block::Kind::code;
    if (stands_apart && !text.empty() && !text.ends_with("\n\n")) text += "\n";
    text += own;
  }
  return text;
}

}  // namespace overlap
