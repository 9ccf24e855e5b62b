#pragma once

#include "bench/nccl_tests/log.hpp"

// One row of nccl-tests' text table.
namespace overlap {

using Words = std::vector<std::string_view>;

Words words_of(std::string_view line);

/// What a table's heading says about its rows. The defaults are today's.
struct NcclTestsColumns {
  bool known = false;
  bool redop = true;
  bool root = true;
  std::size_t check = 3;  // counted from the time
  std::size_t width = 4;  // of the out-of-place group
  double time_unit_us = 1;
};

/// Nothing for a line that is no heading.
std::optional<NcclTestsColumns> parse_heading(const Words& words);

/// Drops a debug message of NCCL's from the end of a line. It may be glued to a cell.
void drop_debug_message(Words& words);

/// The cells, from the size on, where the line starts a row. Launchers put tags in front.
Words row_start(const Words& words);
/// The cells where the line holds the figures of a row that other output broke up.
Words row_rest(const Words& words);

/// Nothing unless the out-of-place figures are whole.
std::optional<NcclTestsRow> parse_row(const Words& cells, const NcclTestsColumns& columns);

}  // namespace overlap
