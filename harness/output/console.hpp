#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include "harness/base/names.hpp"

namespace overlap {

enum class Format { table, csv, json, markdown, junit };

inline Names<Format> spellings_of(Format /*tag*/) {
  using enum Format;
  return {
      "format",
      {{"table", table}, {"csv", csv}, {"json", json}, {"markdown", markdown}, {"junit", junit}}};
}

/// What a report is read on, and how much of it.
struct Screen {
  std::size_t columns = 0;  // 0 for a log or a file
  bool verbose = false;
};

/// $COLUMNS, or else the width of this process's terminal, or else 0.
std::size_t screen_columns();

/// Sends what libraries print to standard error, keeping standard output for print_result alone.
/// NCCL logs to standard output, in the middle of any CSV or JSON.
/// With a path, print_result writes there instead.
void reserve_standard_output(const std::string& path);

/// To standard output. Throws RunError if it cannot be written, unless its reader has left.
void print_result(std::string_view text);

/// A line on standard error, in one write, so that the lines of several ranks do not mix.
void print_notice(std::string_view text);

/// Removes a progress line that a worker left on the terminal.
void erase_progress_line();

/// "45 s", "12 min".
std::string format_wait(double seconds);

/// Progress on standard error: one line that rewrites itself on a terminal, plain lines elsewhere.
class ProgressLine {
 public:
  ProgressLine(std::size_t done_before, std::size_t total, bool live);

  void begin_series(std::string name, std::size_t cases);
  void on_round(int done, int expected);
  void end_series();
  std::size_t cases_left() const { return total_ - done_; }
  /// For work that is not counted in cases.
  void show_activity(const std::string& activity);

 private:
  using Clock = std::chrono::steady_clock;
  void show(const std::string& detail, double series_share);
  void show_line(const std::string& line);
  bool is_due() const;

  std::size_t done_before_, done_, total_;
  bool live_;
  std::string name_;
  std::size_t series_cases_ = 0;
  Clock::time_point started_ = Clock::now();
  Clock::time_point shown_;
};

}  // namespace overlap
