#pragma once

#include "harness/model/case.hpp"
#include "harness/model/summary.hpp"
#include "harness/output/table.hpp"

namespace overlap::inline results {

/// Names each column beside its value, so that the two cannot drift apart.
class Row {
 public:
  void text(std::string name, std::string value);
  void number(std::string name, double value, int decimals);
  /// The median, and its interval as NAME_lo and NAME_hi.
  void estimate(const std::string& name, const Estimate& value, int decimals);
  void append_to(Table& table) &&;

 private:
  std::vector<Column> columns_;
  std::vector<std::string> cells_;
};

/// The columns that say what a case is.
Row case_row(const Case& item, int calls, const RunFacts& facts);

}  // namespace overlap::inline results
