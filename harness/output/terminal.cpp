#include <fmt/format.h>
#include <algorithm>
#include <functional>
#include <utility>

#include "harness/base/text.hpp"
#include "harness/output/report.hpp"
#include "harness/output/table.hpp"

namespace overlap {
namespace {

/// As wrap, but a long word breaks too: after a '/' or ':' where it can.
std::vector<std::string> wrap_tightly(std::string_view text, std::size_t width);

constexpr std::size_t kGap = 2;

struct Strip {
  std::string heading;
  std::vector<std::string> cells;
  bool numeric;
  std::size_t width;
};

using Strips = std::vector<Strip>;

std::size_t longest(const std::vector<std::string>& texts) {
  return texts.empty() ? 0 : std::ranges::max(texts, {}, &std::string::size).size();
}

std::size_t width_of(const Strips& strips) {
  std::size_t width = 0;
  for (const Strip& strip : strips) width += kGap + strip.width;
  return width;
}

Strips strips_of(const Table& table) {
  Strips strips;
  for (const Column& column : table.columns()) {
    Strip strip{printable(column.name), {}, column.numeric, 0};
    for (const auto& row : table.rows())
      strip.cells.push_back(printable(row[strips.size()].for_people()));
    strip.width = std::max(strip.heading.size(), longest(strip.cells));
    strips.push_back(std::move(strip));
  }
  return strips;
}

void wrap_headings(Strips& strips) {
  for (Strip& strip : strips) {
    std::size_t word = 0;
    for (const std::string& each : split(strip.heading, ' '))
      word =
          std::max(word, longest(split(each, ':')) + (each.find(':') == std::string::npos ? 0 : 1));
    strip.width = std::max(longest(strip.cells), std::min(word, strip.width));
  }
}

/// Narrows the widest columns of text, and says whether that was enough.
bool wrap_text(Strips& strips, std::size_t width) {
  constexpr std::size_t kLeastText = 18;
  while (width_of(strips) > width) {
    Strip& widest = *std::ranges::max_element(
        strips, {}, [](const Strip& each) { return each.numeric ? 0 : each.width; });
    if (widest.numeric || widest.width <= kLeastText) return false;
    --widest.width;
  }
  return true;
}

/// A row takes as many lines as its longest cell. Headings stand at the bottom of theirs.
std::string row_text(const Strips& strips, const std::function<std::string(const Strip&)>& text_of,
                     bool is_header) {
  std::vector<std::vector<std::string>> cells;
  std::size_t height = 1;
  for (const Strip& strip : strips) {
    cells.push_back(wrap_tightly(text_of(strip), strip.width));
    height = std::max(height, cells.back().size());
  }
  for (auto& lines : cells)
    lines.insert(is_header ? lines.begin() : lines.end(), height - lines.size(), "");
  std::string text;
  for (std::size_t y = 0; y < height; ++y) {
    std::string line;
    for (std::size_t i = 0; i < strips.size(); ++i) {
      line += strips[i].numeric ? fmt::format("  {:>{}}", cells[i][y], strips[i].width)
                                : fmt::format("  {:<{}}", cells[i][y], strips[i].width);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string panel_text(const Strips& strips, bool repeats_rows = false) {
  std::string text = row_text(strips, [](const Strip& strip) { return strip.heading; }, true);
  for (std::size_t row = 0; row < strips.front().cells.size(); ++row) {
    const auto is_empty = [&](const Strip& strip) { return strip.cells[row].empty(); };
    if (repeats_rows && std::all_of(strips.begin() + 1, strips.end(), is_empty)) continue;
    text += row_text(strips, [&](const Strip& strip) { return strip.cells[row]; }, false);
  }
  return text;
}

/// Each repeats the first column, which says what a row is.
std::string panels_text(Strips strips, std::size_t width) {
  for (Strip& strip : strips) {
    if (!strip.numeric) strip.width = std::min(strip.width, width / 2 - kGap);
  }
  std::vector<std::string> panels;
  for (std::size_t next = 1; next < strips.size();) {
    Strips panel = {strips.front(), strips[next++]};
    while (next < strips.size() && width_of(panel) + kGap + strips[next].width <= width)
      panel.push_back(strips[next++]);
    panels.push_back(panel_text(panel, !panels.empty()));
  }
  return join(panels, "\n");
}

std::vector<std::string> wrap_tightly(std::string_view text, std::size_t width) {
  if (text.size() <= width) return {std::string(text)};
  std::vector<std::string> lines;
  for (std::string line : wrap(text, width)) {
    while (line.size() > width) {
      std::size_t end = line.find_last_of("/:", width - 1) + 1;
      if (2 * end < width) end = width;
      while (end > 1 && (static_cast<unsigned char>(line[end]) & 0xC0U) == 0x80U)
        --end;  // in a letter of UTF-8
      lines.push_back(line.substr(0, end));
      line.erase(0, end);
    }
    lines.push_back(line);
  }
  return lines;
}

/// Columns padded with spaces, and numbers to the right. To fit `width`, headings
/// wrap, then long text does, and then the columns that are left go into another table below.
std::string text_table(const Table& table, std::size_t width) {
  Strips strips = strips_of(table);
  if (strips.empty()) return "";
  if (width_of(strips) <= width) return panel_text(strips);
  wrap_headings(strips);
  Strips narrow = strips;
  return wrap_text(narrow, width) ? panel_text(narrow) : panels_text(strips, width);
}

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

std::string text_of(const Block& block, std::size_t columns, Legends& legends) {
  constexpr std::size_t kWidestInLog = 120;
  using enum Block::Kind;
  std::string text;
  switch (block.kind) {
    case title: return one_line_if_free("", block.text, columns) + "\n";
    case heading: return one_line_if_free("", block.text, columns);
    case verdict: return wrapped("", block.text, columns);
    case item: return wrapped("  ", block.text, columns);
    case named_item:
      return one_line_if_free("  ", block.name, columns) + wrapped("    ", block.text, columns);
    case code:
      for (const std::string& line : block.lines) text += code_line(line, columns);
      break;
    case table:
    case matrix:
      text = legends.under(block);
      return text_table(block.table, columns == 0 ? kWidestInLog : columns) +
             (text.empty() ? "" : wrapped("    ", text, columns));
    case checklist: return wrapped_checks(block.table, columns);
    case warning: break;  // the terminal shows standard error too
  }
  return text;
}

}  // namespace

std::string to_terminal(const Report& report, const Screen& screen) {
  std::string text;
  Legends legends;
  const auto add = [&](Part part) {
    bool follows_heading = false;
    for (const Block& block : report.blocks_of({part})) {
      const bool is_heading = block.kind == Block::Kind::heading;
      const bool stands_apart =
          is_heading || (block.kind == Block::Kind::verdict && !follows_heading);
      if (stands_apart && !text.empty()) text += "\n";
      text += text_of(block, screen.columns, legends);
      follows_heading = is_heading;
    }
  };
  add(Part::summary);
  if (screen.verbose) {
    add(Part::details);
  } else if (std::ranges::count(report.blocks, Part::details, &Block::part) > 0) {
    text += report.details_command.empty()
                ? "  --verbose shows the details.\n"
                : "  Details: " + printable(report.details_command) + "\n";
  }
  const auto lines_before = std::ranges::count(text, '\n');
  add(Part::answer);
  // A long paste would push the verdict off the smallest terminal, above the page and the prompt.
  constexpr std::ptrdiff_t kMostLinesInView = 23;
  const auto verdict = std::ranges::find_if(report.blocks, [](const Block& block) {
    return block.part == Part::answer && block.kind == Block::Kind::verdict;
  });
  if (screen.columns > 0 && verdict != report.blocks.end() &&
      std::ranges::count(text, '\n') - lines_before > kMostLinesInView)
    text += text_of(*verdict, screen.columns, legends);
  return report.page.empty() ? text : text + "Page: " + printable(report.page) + "\n";
}

}  // namespace overlap
