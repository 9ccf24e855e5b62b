#include "harness/core/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>  // csv.h uses it without including it

#define CSV_IO_NO_THREAD
#include <csv.h>

#include "harness/core/errors.hpp"
#include "harness/core/text.hpp"

namespace overlap {
namespace {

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
    line = next + 1;
  }
}

bool looks_like_formula(const std::string& cell) {
  if (cell.empty() || std::string_view("=+-@\t").find(cell[0]) == std::string_view::npos) {
    return false;
  }
  double number = 0;
  return *std::from_chars(cell.data(), cell.data() + cell.size(), number).ptr != '\0';
}

std::string quoted_cell(std::string cell) {
  // The reader takes a row to be one line.
  std::ranges::replace_if(cell, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  if (looks_like_formula(cell)) cell.insert(0, "'");
  if (cell.find_first_of(",\"") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

std::vector<CsvRow> parse_csv(const std::string& file_name, std::string_view text, char separator) {
  std::vector<CsvRow> rows;
  io::LineReader reader(file_name, text.data(), text.data() + text.size());
  const auto refuse = [&](std::string_view reason) {
    return InputError(fmt::format("{}:{}: {}", file_name, reader.get_file_line(), reason));
  };
  try {
    while (const char* const line = reader.next_line()) {
      if (trim(line).starts_with('#')) continue;
      CsvRow row{reader.get_file_line(), separator == ','   ? split_line<','>(line)
                                         : separator == ';' ? split_line<';'>(line)
                                                            : split_line<'\t'>(line)};
      if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
    }
  } catch (const io::error::escaped_string_not_closed&) {
    throw refuse("a quote is not closed on this line");
  } catch (const io::error::line_length_limit_exceeded&) {
    throw refuse("the line is too long");
  }
  return rows;
}

std::string csv_line(const std::vector<std::string>& cells) {
  std::vector<std::string> quoted;
  for (const std::string& cell : cells) quoted.push_back(quoted_cell(cell));
  return join(quoted, ",") + "\n";
}

}  // namespace overlap
