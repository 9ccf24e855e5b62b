#pragma once

#include <string>
#include <vector>

namespace overlap {

/// How one file writes its numbers: 1,234.5 or 1.234,5 or 1 234,5.
class NumberStyle {
 public:
  /// Learns the decimal mark from the cells that can be read only one way.
  NumberStyle(const std::vector<std::string>& cells, char separator);

  /// The cell with a point for decimals and no grouping; a unit after the number is kept.
  /// `whole` says that the bare number has no fraction. Throws InputError where it is ambiguous.
  std::string plain(const std::string& cell, bool whole) const;

 private:
  char decimal_mark_ = 0;  // 0 where the file does not show it
};

}  // namespace overlap
