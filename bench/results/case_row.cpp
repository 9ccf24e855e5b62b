#include "bench/results/case_row.hpp"

#include <algorithm>

#include "harness/cases/axes.hpp"

namespace overlap {

Row case_row(const Case& item, int calls, const RunFacts& facts) {
  Row row;
  row.add("case", case_name(item));
  row.add("backend", facts.backend_label());
  row.add("ranks", Cell::count(facts.ranks));
  for (const Axis& axis : axes()) {
    if (!axis.is_for(item.family())) continue;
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
  return row;
}

}  // namespace overlap
