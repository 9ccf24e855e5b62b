#include "harness/output/screen.hpp"

#include <sys/ioctl.h>
#include <unistd.h>
#include <algorithm>
#include <cstdlib>

namespace overlap {

Screen current_screen() {
  constexpr std::size_t kNarrowest = 60;  // any narrower, and a table is unreadable either way
  winsize size{};
  const bool is_terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0;
  // A pipe to a pager or to `head` ends on the terminal too.
  if (!is_terminal) ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  const char* const asked = std::getenv("COLUMNS");
  const long chosen = asked == nullptr ? 0 : std::strtol(asked, nullptr, 10);
  const std::size_t columns = chosen > 0 ? static_cast<std::size_t>(chosen) : size.ws_col;
  return {columns == 0 ? 0 : std::max(columns, kNarrowest), is_terminal ? size.ws_row : 0U};
}

}  // namespace overlap
