#pragma once

#include "harness/output/table.hpp"

namespace overlap {

/// Columns padded with spaces, and numbers to the right. To fit `width`, unless that is 0, headings
/// wrap, then long text does, and then the columns that are left go into another table below.
std::string text_table(const Table& table, std::size_t width);

/// As wrap, but a long word breaks too: after a '/' or ':' where it can.
std::vector<std::string> wrap_tightly(std::string_view text, std::size_t width);

}  // namespace overlap
