#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>
#include "harness/figures/figures.hpp"

namespace overlap {

inline constexpr Figure kOverlapTime = &Figures::overlap_us;
inline constexpr Figure kCommTime = &Figures::comm_us;
inline constexpr Figure kComputeTime = &Figures::compute_us;

/// The figures that `compare` can gate on. Each has an interval in summary.csv.
inline constexpr std::array kMetrics = {
    kOverlapTime,      kCommTime,    &Figures::compute_slowdown, &Figures::comm_slowdown,
    &Figures::speedup, kComputeTime, &Figures::serial_us};

inline bool is_time(Figure metric) { return row_of(metric).style.unit == FigureUnit::time; }
inline bool is_slowdown(Figure metric) {
  return metric == &Figures::compute_slowdown || metric == &Figures::comm_slowdown;
}

/// One estimate for each of kMetrics.
struct MetricEstimates : std::array<Estimate, kMetrics.size()> {
  Estimate& operator[](Figure metric) { return at(place_of(metric)); }
  const Estimate& operator[](Figure metric) const { return at(place_of(metric)); }

 private:
  static std::size_t place_of(Figure metric) {
    return static_cast<std::size_t>(std::ranges::find(kMetrics, metric) - kMetrics.begin());
  }
};

/// What makes `compare` fail.
struct Criteria {
  std::vector<Figure> metrics = {kOverlapTime, kCommTime, &Figures::compute_slowdown, kComputeTime};
  double threshold = 0.05;
  bool fail_inconclusive = false;
  std::vector<std::string> across = {};  // the axes, or ranks, that the two sides may differ in
  bool gates = true;                     // a choice between two settings fails only if asked to
  bool allows_for_drift = false;         // which set the threshold
  bool has_logs = false;                 // of nccl-tests, which say nothing of their noise

  bool is_across(std::string_view axis) const { return std::ranges::count(across, axis) > 0; }
  /// The regression that a gate must rule out to pass. Logs and choosing a side have none.
  double limit() const {
    return across.empty() && !has_logs ? std::max(0.25, 2 * threshold) : kNone;
  }
};

}  // namespace overlap
