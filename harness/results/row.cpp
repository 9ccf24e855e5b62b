#include "harness/results/row.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/model/axes.hpp"

namespace overlap::inline results {

void Row::text(std::string name, std::string value) {
  columns_.push_back({std::move(name), false});
  cells_.push_back(std::move(value));
}

void Row::number(std::string name, double value, int decimals) {
  columns_.push_back({std::move(name), true});
  cells_.push_back(applies(value) ? fmt::format("{:.{}f}", value, decimals) : "");
}

void Row::estimate(const std::string& name, const Estimate& value, int decimals) {
  number(name, value.median, decimals);
  number(name + "_lo", value.lo, decimals);
  number(name + "_hi", value.hi, decimals);
}

void Row::append_to(Table& table) && {
  table.columns = std::move(columns_);
  table.rows.push_back(std::move(cells_));
}

Row case_row(const Case& item, int calls, const RunFacts& facts) {
  Row row;
  row.text("case", case_name(item));
  row.text("backend", facts.backend_label());
  row.number("ranks", facts.ranks, 0);
  for (const Axis& axis : axes()) {
    if (!axis.is_for(item.replays())) continue;
    std::string name = axis.name;
    std::ranges::replace(name, '-', '_');
    if (name == "size" || name == "total") {
      row.number(name + "_bytes", static_cast<double>(name == "size" ? item.size : item.total), 0);
    } else if (name == "calls") {
      row.number(name, calls > 0 ? calls : kNone, 0);
    } else if ((name == "bucket" || name == "credit") && !axis.is_default(item)) {
      row.text(name, std::to_string(parse_bytes(axis.get(item))));
    } else {
      row.text(name, axis.get(item));
    }
  }
  return row;
}

}  // namespace overlap::inline results
