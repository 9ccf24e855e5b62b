#pragma once

#include "harness/analysis/statistics.hpp"
#include "harness/core/sample.hpp"

namespace overlap {

/// One round's figures over all ranks. docs/method.md defines them.
struct Figures {
  double compute_us = kNone;
  double comm_us = kNone;
  double serial_us = kNone;
  double overlap_us = kNone;
  double compute_lost_us = kNone;
  double coverage = kNone;
  double hidden = kNone;
  double compute_slowdown = kNone;
  double comm_slowdown = kNone;
  double speedup = kNone;
  double ideal_speedup = kNone;
  double stamp_ratio = kNone;
  double lane_slowdown = kNone;  // of all the calls together, with no stamps between them
  double load_achieved = kNone;
  double call_us = kNone;
  double message_us = kNone;
  double met_coverage = kNone;
  double blocked_calls = kNone;
  double starved = kNone;
};

using Figure = double Figures::*;

Figures figures_of(const Round& round);
std::vector<Figures> figures_of(const std::vector<Round>& rounds);

/// Ratios are formed within a round, and only then summarised.
Estimate estimate(const std::vector<Figures>& rounds, Figure figure);

}  // namespace overlap
