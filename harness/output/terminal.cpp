#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/output/render.hpp"

namespace overlap::inline output {
namespace {

/// Breaks at spaces to fit 100 columns. Later lines are indented as far as `first_prefix` is long.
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

/// Columns padded with spaces, and numbers to the right.
std::string aligned(const Table& table) {
  std::vector<std::vector<std::string>> lines(1);
  for (const Column& column : table.columns()) lines[0].push_back(column.name);
  for (const auto& row : table.rows()) {
    auto& line = lines.emplace_back();
    for (const Cell& cell : row) line.push_back(printable(cell.for_people()));
  }
  std::vector<std::size_t> widths(table.columns().size());
  for (const auto& cells : lines) {
    for (std::size_t i = 0; i < widths.size(); ++i)
      widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string text;
  for (const auto& cells : lines) {
    std::string line;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      line += table.columns()[i].numeric ? fmt::format("  {:>{}}", cells[i], widths[i])
                                         : fmt::format("  {:<{}}", cells[i], widths[i]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string wrapped_checks(const Table& checks) {
  const Table parts = checks.view({{"", "status"}, {"", "check"}, {"", "detail"}, {"", "remedy"}});
  std::string text;
  for (const auto& row : parts.rows()) {
    const std::string label =
        fmt::format("{:<8} {:<16} ", row[0].for_people(), row[1].for_people());
    text += wrapped(label, row[2].for_people());
    if (const std::string remedy = row[3].for_people(); !remedy.empty())
      text += wrapped(std::string(label.size(), ' ') + "-> ", remedy);
  }
  return text;
}

std::string text_of(const Block& block) {
  using enum Block::Kind;
  switch (block.kind) {
    case title: return printable(block.text) + "\n\n";
    case heading: return printable(block.text) + "\n";
    case item: return wrapped("  ", block.text);
    case named_item: return "  " + printable(block.name) + "\n" + wrapped("    ", block.text);
    case code: return "    " + join(block.lines, "\n    ") + "\n";
    case table: return aligned(block.table);
    case checklist: return wrapped_checks(block.table);
    case warning: break;  // the terminal shows standard error too
  }
  return "";
}

}  // namespace

std::string to_terminal(const std::vector<Block>& blocks) {
  std::string text;
  for (const Block& block : blocks) {
    if (block.kind == Block::Kind::heading && !text.empty()) text += "\n";
    text += text_of(block);
  }
  return text;
}

}  // namespace overlap::inline output
