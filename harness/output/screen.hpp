#pragma once

#include <cstddef>

namespace overlap {

/// What a report is read on. 0 is no limit.
struct Screen {
  std::size_t columns = 0;
  std::size_t rows = 0;  // only where the report goes straight to a terminal
};

/// $COLUMNS, or else the width of this process's terminal.
Screen current_screen();

}  // namespace overlap
