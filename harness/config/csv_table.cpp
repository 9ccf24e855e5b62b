#include "harness/config/csv_table.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cctype>
#include <functional>
#include <optional>
#include <set>

#include "harness/base/errors.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

bool starts_with_digit(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) != 0;
}

/// Spreadsheets number their rows under a heading of "#".
bool is_comment(const CsvRow& row, const TableShape& shape) {
  return row.commented && (row.cells[0] != "#" || shape.known_columns(row) == 0);
}

bool has_cells_of_a_row(const CsvRow& row, const CsvRow& header) {
  const auto rest = row.cells.begin() + 1;
  return std::any_of(rest, row.cells.end(), starts_with_digit) ||
         (row.cells.size() == header.cells.size() &&
          !std::all_of(rest, row.cells.end(), std::mem_fn(&std::string::empty)));
}

/// "#1" or "#2 conv", but not "#0.weight", which is a layer that was commented out.
bool is_numbered(std::string_view cell) {
  const std::size_t end = std::min(cell.find_first_not_of("0123456789", 1), cell.size());
  const std::size_t next = std::min(cell.find_first_not_of("._", end), cell.size());
  return end > 1 &&
         (next == cell.size() || std::isalnum(static_cast<unsigned char>(cell[next])) == 0);
}

/// Spreadsheets do not quote a first cell that starts with #.
void settle_comments(const std::string& file_name, const TableShape& shape,
                     std::vector<CsvRow>& rows, std::vector<std::string>& notes) {
  const CsvRow header = rows[0];
  std::vector<int> read;
  std::vector<int> left_out;
  std::erase_if(rows, [&](const CsvRow& row) {
    if (!row.commented || row.line == header.line) return false;
    if (!has_cells_of_a_row(row, header)) return true;
    const bool is_row = is_numbered(row.cells[0]) && shape.is_free_text(header.cells[0]) &&
                        row.cells.size() == header.cells.size();
    (is_row ? read : left_out).push_back(static_cast<int>(row.line));
    return !is_row;
  });
  if (!read.empty()) {
    notes.push_back(fmt::format(
        "{}:{}: read as rows, though they start with #. A comment has a space after its #.",
        file_name, format_ranges(read)));
  }
  if (!left_out.empty()) {
    notes.push_back(fmt::format(
        "{}:{}: left out as comments, though they have the cells of a row. To keep such a row, "
        "put its first cell in quotes.",
        file_name, format_ranges(left_out)));
  }
}

/// A cell's leading digits and marks, with spaces and apostrophes as '_', and what follows them.
struct Spelling {
  std::string number;
  std::string rest;
};

Spelling take_apart(std::string cell) {
  for (const std::string_view gap : {"\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x99", "'"}) {
    for (auto at = cell.find(gap); at != std::string::npos; at = cell.find(gap, at)) {
      cell.replace(at, gap.size(), " ");
    }
  }
  cell = trim(cell);
  const std::size_t end = std::min(cell.find_first_not_of("0123456789.,_ "), cell.size());
  Spelling spelling{trim(cell.substr(0, end)), cell.substr(end)};
  std::ranges::replace(spelling.number, ' ', '_');
  return spelling;
}

/// The number without its grouping, if it is well formed with this decimal mark.
std::optional<std::string> read_with(const std::string& number, char decimal_mark) {
  std::vector<std::string> halves = split(number, decimal_mark);
  const char other_mark = decimal_mark == '.' ? ',' : '.';
  if (halves.size() > 2) return {};
  if (halves.size() == 2 && halves[1].find_first_of("._,") != std::string::npos) return {};
  std::ranges::replace(halves[0], other_mark, '_');
  const std::vector<std::string> groups = split(halves[0], '_');
  if (groups.size() > 1) {
    const auto is_three = [](const std::string& group) { return group.size() == 3; };
    if (groups[0].empty() || groups[0].size() > 3 || groups[0][0] == '0') return {};
    if (!std::all_of(groups.begin() + 1, groups.end(), is_three)) return {};
  }
  halves[0] = join(groups, "");
  return join(halves, ".");
}

}  // namespace

CsvTable find_table(const std::string& file_name, std::string_view text, const TableShape& shape,
                    std::vector<std::string>& notes) {
  constexpr std::size_t kMostRows = 100000;
  std::string lines(text);
  if (lines.find('\n') == std::string::npos) std::ranges::replace(lines, '\r', '\n');
  const auto rows_from_header = [&](char separator, bool skips_title) {
    std::vector<CsvRow> rows = parse_csv(file_name, lines, separator, kMostRows);
    rows.erase(rows.begin(), std::ranges::find_if_not(rows, [&](const CsvRow& row) {
                 return is_comment(row, shape) || (skips_title && shape.is_title(row));
               }));
    return rows;
  };
  CsvTable best{',', rows_from_header(',', false)};
  for (const char separator : {',', ';', '\t'}) {
    std::vector<CsvRow> rows = rows_from_header(separator, true);
    if (rows.empty()) continue;
    if (best.rows.empty() || shape.known_columns(rows[0]) > shape.known_columns(best.rows[0])) {
      best = {separator, std::move(rows)};
    }
  }
  if (best.rows.empty()) return best;
  // The header comes again where two lists were joined end to end.
  const CsvRow header = best.rows[0];
  std::erase_if(best.rows, [&](const CsvRow& row) {
    return row.line != header.line && row.cells == header.cells;
  });
  settle_comments(file_name, shape, best.rows, notes);
  return best;
}

NumberStyle::NumberStyle(const std::vector<std::string>& cells, char separator) {
  std::set<char> shown;
  for (const std::string& cell : cells) {
    const std::string number = take_apart(cell).number;
    const bool point_fits = read_with(number, '.').has_value();
    if (point_fits != read_with(number, ',').has_value()) shown.insert(point_fits ? '.' : ',');
  }
  if (shown.size() == 1) decimal_mark_ = *shown.begin();
  if (shown.empty() && separator == ',') decimal_mark_ = '.';
}

std::string NumberStyle::plain(const std::string& cell, bool whole) const {
  const auto [number, rest] = take_apart(cell);
  const auto with_point = read_with(number, '.');
  const auto with_comma = read_with(number, ',');
  if (!with_point) return with_comma ? *with_comma + rest : cell;
  if (!with_comma || with_point == with_comma || decimal_mark_ == '.') return *with_point + rest;
  if (decimal_mark_ == ',') return *with_comma + rest;
  if (whole && rest.empty() && !number.ends_with("000")) {
    return with_point->find('.') == std::string::npos ? *with_point : *with_comma;
  }
  throw InputError(
      fmt::format("'{}' could mean {} or {}; write it without a thousands separator, or with "
                  "another number of decimals",
                  cell, *with_point, *with_comma));
}

}  // namespace overlap
