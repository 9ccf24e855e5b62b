#include "harness/output/console.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "harness/base/errors.hpp"
#include "harness/base/files.hpp"
#include "harness/base/text.hpp"

namespace overlap {
namespace {

constexpr std::string_view kEraseLine = "\r\033[K";
std::atomic<bool> progress_on_screen = false;
std::FILE* results = stdout;

/// A reader that has had enough, like `head`, must change neither what is saved nor the exit code.
/// Unlike SIG_IGN, a handler is not passed on to the programs that we start.
void survive_closed_pipes() {
  std::signal(SIGPIPE, [](int) {});
}

void to_stderr(std::string_view text) {
  survive_closed_pipes();
  const std::string all =
      fmt::format("{}{}", progress_on_screen.exchange(false) ? kEraseLine : "", text);
  std::fwrite(all.data(), 1, all.size(), stderr);
}

}  // namespace

std::size_t screen_columns() {
  constexpr std::size_t kNarrowest = 60;  // any narrower, and a table is unreadable either way
  winsize size{};
  // A pipe to a pager or to `head` ends on the terminal too.
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  const char* const asked = std::getenv("COLUMNS");
  const long chosen = asked == nullptr ? 0 : std::strtol(asked, nullptr, 10);
  const std::size_t columns = chosen > 0 ? static_cast<std::size_t>(chosen) : size.ws_col;
  return columns == 0 ? 0 : std::max(columns, kNarrowest);
}

std::string format_wait(double seconds) {
  return seconds < 100 ? fmt::format("{:.0f} s", std::ceil(seconds))
                       : fmt::format("{:.0f} min", seconds / 60);
}

void reserve_standard_output(const std::string& path) {
  results = path.empty() ? fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w")
                         : std::fopen(path.c_str(), "ae");
  if (results == nullptr || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
    throw RunError("cannot use standard output: " + system_reason());
  }
}

void print_result(std::string_view text) {
  survive_closed_pipes();
  const std::string safe = without_escapes(text);
  const bool written =
      std::fwrite(safe.data(), 1, safe.size(), results) == safe.size() && std::fflush(results) == 0;
  if (!written && errno != EPIPE)
    throw RunError("cannot write to standard output: " + system_reason());
}

void print_notice(std::string_view text) {
  to_stderr(fmt::format("overlap-bench: {}\n", without_escapes(text)));
}

void erase_progress_line() { to_stderr(kEraseLine); }

ProgressLine::ProgressLine(std::size_t done_before, std::size_t total, bool live)
    : done_before_(done_before), done_(done_before), total_(total), live_(live) {}

void ProgressLine::begin_series(std::string name, std::size_t cases) {
  name_ = std::move(name);
  series_cases_ = cases;
  show("", 0);
}

bool ProgressLine::is_due() const {
  using namespace std::chrono_literals;
  return Clock::now() - shown_ >= (live_ ? 200ms : 10s);
}

void ProgressLine::show_activity(const std::string& activity) {
  if (!is_due()) return;
  shown_ = Clock::now();
  show_line(fmt::format(
      "[{}] {}", format_wait(std::chrono::duration<double>(shown_ - started_).count()), activity));
}

void ProgressLine::on_round(int done, int expected) {
  if (!is_due()) return;
  show(fmt::format(", round {}/{}", done, expected), static_cast<double>(done) / expected);
}

void ProgressLine::end_series() {
  done_ += series_cases_;
  to_stderr("");
}

void ProgressLine::show(const std::string& detail, double series_share) {
  shown_ = Clock::now();
  const double measured =
      static_cast<double>(done_ - done_before_) + series_share * static_cast<double>(series_cases_);
  const double spent_s = std::chrono::duration<double>(shown_ - started_).count();
  const double left = static_cast<double>(total_ - done_before_) - measured;
  show_line(fmt::format(
      "[{}/{} cases{}{}] {}", done_, total_, detail,
      measured > 0 ? fmt::format(", about {} left", format_wait(spent_s / measured * left)) : "",
      name_));
}

void ProgressLine::show_line(const std::string& line) {
  constexpr std::size_t kNarrowTerminal = 79;  // a line that wraps cannot be rewritten
  to_stderr(live_ ? line.substr(0, kNarrowTerminal) : line + "\n");
  progress_on_screen = live_;
}

}  // namespace overlap
