#pragma once

#include <span>
#include <string_view>
#include "harness/base/statistics.hpp"
#include "harness/figures/sample.hpp"

namespace overlap {

/// One round's figures over all ranks. docs/results.md defines them.
struct Figures {
  double compute_us = kNone;
  double comm_us = kNone;
  double serial_us = kNone;
  double overlap_us = kNone;
  double compute_lost_us = kNone;
  double coverage = kNone;
  double compute_slowdown = kNone;
  double comm_slowdown = kNone;
  double speedup = kNone;
  double ideal_speedup = kNone;
  double stamp_ratio = kNone;
  double stream_slowdown = kNone;  // of all the calls together, with no events between them
  double load_achieved = kNone;
  double call_us = kNone;
  double message_us = kNone;
  double met_coverage = kNone;
  double blocked_calls = kNone;
  double starved = kNone;
  double in_flight_us = kNone;
  double met_message_us = kNone;
  double stall_us = kNone;
  double collective_cpu_us = kNone;
  double solo_to_host_us = kNone, solo_reduce_us = kNone, solo_to_device_us = kNone;
  double to_host_us = kNone, reduce_us = kNone, to_device_us = kNone;
  // The rank whose collectives were in flight for the least time is the one that the others waited
  // for.
  double last_rank = kNone;
  double in_flight_spread_us = kNone;
  double rank_wait_us = kNone;      // of the rank that waited longest
  double own_in_flight_us = kNone;  // without the waiting
  // With its waiting, on the rank that waits least: waits that every rank has hold up a step too.
  double slowest_ranks_comm_slowdown = kNone;
  // The rank that waited least to be aligned is the one whose gate opened last.
  double last_to_start = kNone;
  double start_spread_us = kNone;
  double comm_excess_us = kNone;  // the longest time in flight, over the shortest time alone
  double compute_clock_mhz = kNone, overlap_clock_mhz = kNone;
  double clock_ratio = kNone;  // the first over the second, on the rank where that is largest
  double compute_power_w = kNone, overlap_power_w = kNone;
  double throttle = kNone;  // in the overlap run, on any rank
  double launch_number = kNone;
  double copy_us = kNone;      // a framework's own, on the compute stream of a replayed step
  double other_cores = kNone;  // that other processes kept busy, of the rank that lost most
  // A chain takes its serial time, plus the first, less the second, plus the third.
  double cutting_cost_us = kNone, overlap_saving_us = kNone, contention_us = kNone;
};

using Figure = double Figures::*;

enum class FigureUnit { time, ratio, share, number };

struct FigureStyle {
  FigureUnit unit = FigureUnit::number;
  bool is_column = false;     // of summary.csv
  bool has_interval = false;  // as _lo and _hi, and for a ratio with a verdict
  bool is_counter = false;    // in benchmark.json
  bool higher_is_better = false;
};

/// How a figure is made, from the ranks' samples or else from the figures that are, and shown.
struct FigureRow {
  std::string_view name;
  Figure member;  // null for one that no code reads
  double (*from_ranks)(const Round&);
  double (*from_figures)(const Figures&);
  FigureStyle style;

  double in(const Figures& round) const {
    return member != nullptr ? round.*member : from_figures(round);
  }
};

std::span<const FigureRow> figure_table();
const FigureRow& row_of(Figure figure);

Figures figures_of(const Round& round);
std::vector<Figures> figures_of(const std::vector<Round>& rounds);

std::vector<double> values_of(const std::vector<Figures>& rounds, Figure figure);

/// The `values`, one for each of the first rounds, by the launch that the round was in.
Launches by_launch(const std::vector<Figures>& rounds, const std::vector<double>& values);

/// Ratios are formed within a round, and only then summarised.
Estimate estimate_of(const std::vector<Figures>& rounds, Figure figure);

Estimate estimate_of(const std::vector<Figures>& rounds, const FigureRow& figure);

}  // namespace overlap
