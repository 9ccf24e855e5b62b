#include "bench/nccl_tests/row.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "bench/nccl_tests/run.hpp"

namespace overlap {
namespace {

template <typename Number>
std::optional<Number> number_in(std::string_view word) {
  Number number{};
  const auto [rest, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || rest != word.data() + word.size()) return std::nullopt;
  return number;
}

double figure_in(std::string_view word) { return number_in<double>(word).value_or(kNone); }
bool has_point(std::string_view word) { return word.find('.') != word.npos; }
std::string_view after_tag(std::string_view word) { return word.substr(word.rfind(':') + 1); }

bool is_redop(std::string_view word) {
  return word == "sum" || word == "prod" || word == "max" || word == "min" || word == "avg" ||
         word == "mulsum" || word == "none";
}

/// nccl-tests gains types as NCCL does, so a word is also taken for one where a row's cells follow.
bool is_type_at(const Words& words, std::size_t at) {
  const std::string_view word = words[at];
  if (nccl_type_bytes(word) > 0) return true;
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  if (applies(figure_in(word)) || !std::ranges::all_of(word, is_plain)) return false;
  if (at + 1 < words.size() && is_redop(words[at + 1])) return true;
  return at + 3 < words.size() && applies(figure_in(words[at + 2]) + figure_in(words[at + 3]));
}

/// The cell at the front of "sumnode0:4336:4338". A host's name may start with digits, so of a
/// root or a count of wrong elements only the first digit is sure, which tells 0 from the rest.
std::string_view glued_cell(std::string_view word) {
  constexpr std::size_t kLongestCell = 8;
  for (std::size_t length = std::min(word.size(), kLongestCell); length > 1; --length) {
    const std::string_view cell = word.substr(0, length);
    const bool is_error = length == 5 && (cell.substr(1, 2) == "e-" || cell.substr(1, 2) == "e+");
    if (nccl_type_bytes(cell) > 0 || is_redop(cell) || cell == "N/A" || cell == "-1" || is_error)
      return cell;
  }
  return word.substr(0, 1);
}

double rounding_error(std::string_view figure) {
  const std::size_t exponent = std::min(figure.find_first_of("eE"), figure.size());
  const std::size_t point = figure.find('.');
  const double decimals = point < exponent ? static_cast<double>(exponent - point - 1) : 0;
  const double scale =
      exponent < figure.size() ? std::floor(std::log10(std::max(figure_in(figure), 1e-9))) : 0;
  return 0.501 * std::pow(10, scale - decimals);
}

/// The `error` column of older versions is a rounding error ("2e-07"), which the footer judges.
bool counts_wrong(std::string_view check) { return number_in<Bytes>(check).value_or(0) > 0; }

}  // namespace

Words words_of(std::string_view line) {
  constexpr std::string_view kSpace = " \t\r";
  constexpr std::size_t kMostWords = 64;
  Words words;
  for (auto at = line.find_first_not_of(kSpace); at != line.npos && words.size() < kMostWords;) {
    const auto end = line.find_first_of(kSpace, at);
    words.push_back(line.substr(at, end - at));
    at = line.find_first_not_of(kSpace, end);
  }
  return words;
}

std::optional<NcclTestsColumns> parse_heading(const Words& words) {
  const auto has = [&](std::string_view name) { return std::ranges::count(words, name) > 0; };
  if (!has("type") || !has("algbw") || !has("busbw")) return std::nullopt;
  if (has("cputime")) refuse_cpu_times();
  const auto time = std::ranges::find(words, "time");
  if (time == words.end()) return std::nullopt;
  const auto check = std::find_if(time, words.end(), [](std::string_view word) {
    return word == "#wrong" || word == "error" || word == "res";
  });
  const auto width = static_cast<std::size_t>(std::find(time + 1, words.end(), "time") - time);
  return NcclTestsColumns{
      .known = true,
      .redop = has("redop") || has("op"),
      .root = has("root"),
      .check = check == words.end() ? 2 : static_cast<std::size_t>(check - time),
      .width = width,
      .time_unit_us = has("bytes") && has("N") ? 1000.0 : 1.0};  // before 2019, milliseconds
}

void drop_debug_message(Words& words) {
  // "HOST:PID:TID [DEVICE] NCCL INFO ..."
  for (std::size_t i = 2; i + 1 < words.size(); ++i) {
    if (words[i] != "NCCL" || words[i + 1] != "INFO" || !words[i - 1].starts_with('[')) continue;
    const bool follows_cell = i > 2 && !words[i - 3].ends_with(':');
    words[i - 2] = glued_cell(words[i - 2]);
    words.resize(follows_cell ? i - 1 : i - 2);
    return;
  }
}

Words row_start(const Words& words) {
  for (std::size_t i = 0; i + 2 < words.size(); ++i) {
    if (!number_in<Bytes>(words[i + 1]) || !is_type_at(words, i + 2) ||
        !number_in<Bytes>(after_tag(words[i])))
      continue;
    Words cells(words.begin() + static_cast<std::ptrdiff_t>(i), words.end());
    cells[0] = after_tag(cells[0]);
    return cells;
  }
  return {};
}

Words row_rest(const Words& words) {
  const bool tagged = !words.empty() && words[0].ends_with(':');
  Words cells(words.begin() + (tagged ? 1 : 0), words.end());
  const bool figures = cells.size() >= 4 && applies(figure_in(cells[0])) && has_point(cells[1]) &&
                       has_point(cells[2]) && applies(figure_in(cells[1]) + figure_in(cells[2]));
  return figures ? cells : Words{};
}

std::optional<NcclTestsRow> parse_row(const Words& cells, const NcclTestsColumns& columns) {
  const auto cell = [&](std::size_t i) { return i < cells.size() ? cells[i] : std::string_view(); };
  NcclTestsRow row{.size = number_in<Bytes>(cell(0)).value_or(0),
                   .count = number_in<Bytes>(cell(1)).value_or(0),
                   .type = std::string(cell(2))};
  std::size_t at = 3;
  if (is_redop(cell(at)) && cell(at++) != "none") row.redop = cell(3);
  // Without a heading: bandwidths have a decimal point, and the check that follows them has none.
  if (columns.known ? columns.root : has_point(cell(at + 3))) {
    const auto root = number_in<int>(cell(at++));
    if (!root) return std::nullopt;
    row.root = *root;
  }
  // The check must be there, or the last figure may have been cut.
  const std::string_view check = cell(at + columns.check);
  if (check.empty()) return std::nullopt;
  row.time_us = figure_in(cell(at)) * columns.time_unit_us;
  row.time_error_us = rounding_error(cell(at)) * columns.time_unit_us;
  row.algbw_gb_per_s = figure_in(cell(at + 1));
  row.busbw_gb_per_s = figure_in(cell(at + 2));
  row.checked = columns.check > 2 && applies(figure_in(check));
  row.wrong = counts_wrong(check);
  if (const auto in_place = cell(at + columns.width + columns.check); !in_place.empty()) {
    row.in_place_us = figure_in(cell(at + columns.width)) * columns.time_unit_us;
    row.checked_in_place = columns.check > 2 && applies(figure_in(in_place));
    row.wrong |= counts_wrong(in_place);
  }
  if (!is_coherent(row)) return std::nullopt;
  return row;
}

}  // namespace overlap
