#include <fmt/format.h>
#include <algorithm>
#include <utility>
#include "harness/base/text.hpp"
#include "harness/output/render.hpp"
#include "harness/output/text_table.hpp"

namespace overlap {
namespace {

/// Later lines are indented as far as `prefix` is long.
std::string wrapped(std::string prefix, std::string_view text, std::size_t columns) {
  constexpr std::size_t kWidestProse = 100;
  const std::string safe = printable(text);
  const std::size_t room =
      std::min(columns == 0 ? kWidestProse : columns, kWidestProse) - prefix.size();
  std::string result;
  for (const std::string& line : columns == 0 ? wrap(safe, room) : wrap_tightly(safe, room)) {
    result += prefix + line + "\n";
    prefix.assign(prefix.size(), ' ');
  }
  return result;
}

std::string one_line_if_free(const std::string& prefix, std::string_view text,
                             std::size_t columns) {
  return columns == 0 ? prefix + printable(text) + "\n" : wrapped(prefix, text, columns);
}

std::string wrapped_checks(const Table& checks, std::size_t columns) {
  const Table parts = checks.view({{"", "status"}, {"", "check"}, {"", "detail"}, {"", "remedy"}});
  std::string text;
  for (const auto& row : parts.rows()) {
    const std::string label =
        fmt::format("{:<8} {:<16} ", row[0].for_people(), row[1].for_people());
    text += wrapped(label, row[2].for_people(), columns);
    if (const std::string remedy = row[3].for_people(); !remedy.empty())
      text += wrapped(std::string(label.size(), ' ') + "-> ", remedy, columns);
  }
  return text;
}

/// Comments wrap, and so do our own commands, before a flag. Anything else must stay as it is.
std::string code_line(const std::string& line, std::size_t columns) {
  const std::string indent = "    ";
  if (columns == 0 || indent.size() + line.size() <= columns) return indent + line + "\n";
  if (line.starts_with("# "))
    return indent + "# " +
           join(wrap(line.substr(2), columns - indent.size() - 2), "\n" + indent + "# ") + "\n";
  if (!line.starts_with("overlap-bench ") && !line.starts_with("mpirun "))
    return indent + line + "\n";
  std::string text;
  std::string open = indent;
  for (std::size_t begin = 0; begin < line.size();) {
    const std::size_t end = std::min(line.find(" --", begin + 1), line.size());
    if (begin > 0 && open.size() + end - begin + 2 > columns)
      text += std::exchange(open, indent + " ") + " \\\n";
    open += line.substr(begin, end - begin);
    begin = end;
  }
  return text + open + "\n";
}

std::string text_of(const Block& block, std::size_t columns) {
  using enum Block::Kind;
  std::string text;
  switch (block.kind) {
    case title: return one_line_if_free("", block.text, columns) + "\n";
    case heading: return one_line_if_free("", block.text, columns);
    case item: return wrapped("  ", block.text, columns);
    case named_item:
      return one_line_if_free("  ", block.name, columns) + wrapped("    ", block.text, columns);
    case code:
      for (const std::string& line : block.lines) text += code_line(line, columns);
      break;
    case table:
    case matrix:
      return text_table(block.table, columns) +
             (block.text.empty() ? "" : wrapped("    ", block.text, columns));
    case checklist: return wrapped_checks(block.table, columns);
    case warning:  // the terminal shows standard error too
    case fold: break;
  }
  return text;
}

std::size_t lines_in(const std::string& text) {
  return static_cast<std::size_t>(std::ranges::count(text, '\n'));
}

}  // namespace

std::string to_terminal(const std::vector<Block>& blocks, const Screen& screen) {
  constexpr std::size_t kLinesAfter = 5;  // the fold's own, where the results are, and the prompt
  std::string text;
  const Block* fold = nullptr;
  std::size_t fitting =
      0;  // letters of the first screen, and of the whole sections that fit with it
  const auto fits = [&] { return screen.rows == 0 || lines_in(text) + kLinesAfter <= screen.rows; };
  for (const Block& block : blocks) {
    if (block.kind == Block::Kind::fold) {
      fold = &block;
      fitting = text.size();
    }
    if (block.kind == Block::Kind::heading && !text.empty()) {
      if (fold != nullptr && screen.rows > 0 && fits()) fitting = text.size();
      text += "\n";
    }
    text += text_of(block, screen.columns);
  }
  if (fold == nullptr || fitting == text.size() || fits()) return text;
  return text.substr(0, fitting) +
         fmt::format("\nThe details take {} more:\n",
                     counted(lines_in(text.substr(fitting)), "line")) +
         code_line(printable(fold->text), screen.columns);
}

}  // namespace overlap
