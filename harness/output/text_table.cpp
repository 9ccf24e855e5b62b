#include "harness/output/text_table.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <functional>
#include "harness/base/text.hpp"

namespace overlap {
namespace {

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

}  // namespace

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

std::string text_table(const Table& table, std::size_t width) {
  Strips strips = strips_of(table);
  if (strips.empty()) return "";
  if (width == 0 || width_of(strips) <= width) return panel_text(strips);
  wrap_headings(strips);
  Strips narrow = strips;
  return wrap_text(narrow, width) ? panel_text(narrow) : panels_text(strips, width);
}

}  // namespace overlap
