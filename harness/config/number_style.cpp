#include "harness/config/number_style.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "harness/base/errors.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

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
