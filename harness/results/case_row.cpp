#include "harness/results/case_row.hpp"

#include <algorithm>

#include "harness/model/axes.hpp"

namespace overlap::inline results {

Row case_row(const Case& item, int calls, const RunFacts& facts) {
  Row row;
  row.add("case", case_name(item));
  row.add("backend", facts.backend_label());
  row.add("ranks", Cell::count(facts.ranks));
  for (const Axis& axis : axes()) {
    if (!axis.is_for(item.replays())) continue;
    std::string name = axis.name;
    std::ranges::replace(name, '-', '_');
    if (name == "size" || name == "total") {
      row.add(name + "_bytes", Cell::bytes(name == "size" ? item.size : item.total));
    } else if (name == "calls") {
      row.add(name, Cell::count(calls > 0 ? calls : kNone));
    } else if ((name == "bucket" || name == "credit") && !axis.is_default(item)) {
      row.add(name, std::to_string(parse_bytes(axis.get(item))));
    } else {
      row.add(name, axis.get(item));
    }
  }
  return row;
}

}  // namespace overlap::inline results
