#include "harness/base/csv.hpp"

#include <fmt/format.h>
#include <limits>  // csv.h uses it without including it

#include <algorithm>
#include <charconv>

#define CSV_IO_NO_THREAD
#include <csv.h>

#include "harness/base/errors.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

constexpr std::size_t kMostColumns = 16384;  // as in spreadsheets

// io::CSVReader fixes the columns at compile time; its line reader and quoting rules do not.
template <char Separator>
std::vector<std::string> split_line(const char* line) {
  using Quoting = io::double_quote_escape<Separator, '"'>;
  std::vector<std::string> cells;
  while (true) {
    const char* const next = Quoting::find_next_column_end(line);
    std::string cell = trim({line, next});
    char* begin = cell.data();
    char* end = begin + cell.size();
    Quoting::unescape(begin, end);
    cells.push_back(trim({begin, end}));
    if (*next == '\0') return cells;
    if (cells.size() == kMostColumns)
      throw InputError(fmt::format("the line has more than {} cells", kMostColumns));
    line = next + 1;
  }
}

/// Whether a cell that starts with a quote is still open at the end of `line`. Any separator
/// counts, since callers try each in turn.
bool ends_in_quoted_cell(std::string_view line, bool starts_in_one) {
  bool inside = starts_in_one;
  bool may_open = true;
  for (const char letter : line) {
    if (letter == '"' && (inside || may_open)) {
      inside = !inside;
      may_open = true;  // a doubled quote closes the cell and opens it again
    } else if (letter != ' ') {
      may_open = letter == ',' || letter == ';' || letter == '\t';
    }
  }
  return inside;
}

/// A spreadsheet's cell may hold line breaks. They become spaces.
std::string whole_row(std::string row, io::LineReader& reader) {
  for (bool open = row.find('"') != std::string::npos && ends_in_quoted_cell(row, false); open;) {
    const char* const line = reader.next_line();
    if (line == nullptr) break;
    open = ends_in_quoted_cell(line, true);
    row.append(" ").append(line);
  }
  return row;
}

std::vector<std::string> split_row(const std::string& row, char separator) {
  try {
    return separator == ','   ? split_line<','>(row.c_str())
           : separator == ';' ? split_line<';'>(row.c_str())
                              : split_line<'\t'>(row.c_str());
  } catch (const io::error::escaped_string_not_closed&) {
    if (trim(row).starts_with('#'))
      return split(row, separator);  // a comment's quotes need not pair up
    throw InputError("a quote is not closed on this line");
  }
}

bool looks_like_formula(const std::string& cell) {
  if (cell.empty() || std::string_view("=+-@\t").find(cell[0]) == std::string_view::npos) {
    return false;
  }
  double number = 0;
  return *std::from_chars(cell.data(), cell.data() + cell.size(), number).ptr != '\0';
}

}  // namespace

std::string csv_cell(std::string cell) {
  // One line a row, so that a row that a crash cut short can be told from a whole one.
  std::ranges::replace_if(cell, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  if (looks_like_formula(cell)) cell.insert(cell.begin(), '\'');
  if (cell.find_first_of(",\"") == std::string::npos && !cell.starts_with('#')) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::vector<CsvRow> parse_csv(const std::string& file_name, std::string_view text, char separator,
                              std::size_t most_rows) {
  std::vector<CsvRow> rows;
  io::LineReader reader(file_name, text.data(), text.data() + text.size());
  unsigned first_line = 1;
  const auto refuse = [&](std::string_view reason) {
    return InputError(fmt::format("{}:{}: {}", file_name, first_line, reason));
  };
  try {
    for (; const char* const line = reader.next_line(); first_line = reader.get_file_line() + 1) {
      const bool commented = trim(line).starts_with('#');
      CsvRow row{first_line, split_row(commented ? line : whole_row(line, reader), separator),
                 commented};
      if (std::ranges::all_of(row.cells, &std::string::empty)) continue;
      if (rows.size() == most_rows)
        throw InputError(fmt::format("the file has more than {} rows", most_rows));
      rows.push_back(std::move(row));
    }
  } catch (const InputError& error) {
    throw refuse(error.what());
  } catch (const io::error::line_length_limit_exceeded&) {
    throw refuse("the line is too long");
  }
  return rows;
}

std::vector<std::string> csv_cells(const std::string& line, char separator) {
  return split_row(line, separator);
}

std::string csv_line(const std::vector<std::string>& cells) {
  std::vector<std::string> quoted;
  for (const std::string& cell : cells) quoted.push_back(csv_cell(cell));
  return join(quoted, ",") + "\n";
}

}  // namespace overlap
