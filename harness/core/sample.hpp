#pragma once

#include <string>
#include <vector>

#include "harness/core/case.hpp"
#include "harness/core/timeline.hpp"

namespace overlap {

/// What one rank measured in one round of one case. docs/results.md defines each field.
struct Sample {
  double compute_us = kNone;
  double comm_us = kNone;
  double serial_us = kNone;
  double overlap_us = kNone;
  double overlap_compute_us = kNone;
  double stamped_overlap_us = kNone;
  double solo_call_us = kNone;
  double met_call_us = kNone;
  double solo_message_us = kNone;
  double met_message_us = kNone;
  double coverage = kNone;
  double met_coverage = kNone;
  double blocked_calls = kNone;
  double starved = kNone;
  double load_achieved = kNone;
  std::vector<double> call_times_us;
};

/// One sample a rank, in rank order.
using Round = std::vector<Sample>;

/// A sample as text, without loss.
std::vector<std::string> sample_columns();
std::vector<std::string> sample_cells(const Sample& sample);
Sample sample_from_cells(const std::vector<std::string>& cells);

/// Times in one cell, separated by spaces.
std::string times_cell(const std::vector<double>& times);
std::vector<double> times_from_cell(const std::string& cell);

/// An empty cell is kNone. Throws InputError.
double number_from_cell(const std::string& cell);

enum class Status { ok, skipped, failed };

template <>
inline Names<Status> names() {
  using enum Status;
  return {"status", {{"ok", ok}, {"skipped", skipped}, {"failed", failed}}};
}

/// A finished case, before any statistics.
struct Measurement {
  Case item;
  Status status = Status::ok;
  std::string reason;
  int calls = 0;  // as run: `auto` resolved
  std::vector<std::string> notes;
  std::vector<Round> rounds;
  Timeline timeline;  // this rank's stamped overlap run of median length
};

}  // namespace overlap
