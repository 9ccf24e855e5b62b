#include "harness/results/case_row.hpp"

#include <algorithm>

#include "harness/cases/axes.hpp"

namespace overlap {

namespace {

/// Their columns come after all others, so that none moves under a script that counts them.
bool is_appended(const Axis& axis) {
  constexpr std::string_view kNames[] = {"min-ctas", "buffers",      "cta-policy",
                                         "in-place", "first-bucket", "group",
                                         "prefetch", "reshard",      "param-dtype"};
  return std::ranges::count(kNames, axis.name) > 0;
}

void add_axes(Row& row, const Case& item, int calls, bool appended) {
  for (const Axis& axis : axes()) {
    if (!axis.is_for(item.replays()) || is_appended(axis) != appended) continue;
    std::string name = axis.name;
    std::ranges::replace(name, '-', '_');
    if (axis.type == ValueType::bytes) {
      row.add(name + "_bytes",
              Cell::bytes(axis.is_default(item) ? 0 : parse_bytes(axis.get(item))));
    } else if (axis.type == ValueType::count) {
      row.add(name, Cell::count(calls > 0 ? calls : kNone));  // what `auto` came to
    } else if (axis.type == ValueType::bytes_or_default && !axis.is_default(item)) {
      row.add(name, std::to_string(parse_bytes(axis.get(item))));
    } else {
      row.add(name, axis.get(item));
    }
  }
}

}  // namespace

Row case_row(const Case& item, int calls, const RunFacts& facts) {
  Row row;
  row.add("case", case_name(item));
  row.add("backend", facts.backend_label());
  row.add("ranks", Cell::count(facts.ranks));
  add_axes(row, item, calls, false);
  return row;
}

void add_last_axes(Row& row, const Case& item) { add_axes(row, item, 0, true); }

}  // namespace overlap
