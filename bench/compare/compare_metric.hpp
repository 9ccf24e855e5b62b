#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "harness/base/statistics.hpp"
#include "harness/cases/case.hpp"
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

// The verdict on one figure of one case.

/// In rising order of concern. A case takes the greatest of its metrics'. An `inconclusive` one
/// is known not to be much worse; an `unjudged` one may be.
enum class ChangeVerdict {
  skipped,
  added,
  same,
  faster,
  inconclusive,
  unjudged,
  slower,
  missing,
  failed
};

inline Names<ChangeVerdict> spellings_of(ChangeVerdict /*tag*/) {
  using enum ChangeVerdict;
  return {"outcome",
          {{"skipped", skipped},
           {"new", added},
           {"same", same},
           {"faster", faster},
           {"inconclusive", inconclusive},
           {"unjudged", unjudged},
           {"slower", slower},
           {"missing", missing},
           {"failed", failed}}};
}

struct MetricChange {
  Figure metric;
  double base;
  double now;
  ChangeVerdict verdict;
  std::string reason = {};                 // why it was not decided
  std::string caveat = {};                 // what limits a verdict
  std::vector<std::size_t> left_out = {};  // positions of the baselines that stand apart
  bool lacks_figures = false;              // or their intervals, on either side
  double detectable = kNone;               // the least regression that would be `slower`
  double at_most = kNone;                  // the largest that is not ruled out
  bool leans_slower = false;  // it is `inconclusive`, but more starts may show it slower
};

/// What a change is held against.
struct Bars {
  double threshold;
  double widening = 1;
  double limit = kNone;  // the regression to rule out, where one must be
  double drift = 0;      // that a time can show between unchanged runs, though each is steady
};

/// A time or ratio that is empty, zero or infinite measured nothing.
inline bool is_figure(double value) { return applies(value) && value > 0; }

struct Pooled {
  Estimate estimate;
  double least = kNone;  // of the medians that were kept
  double most = kNone;
  std::vector<std::size_t> left_out;
};

/// Several runs of one case as one estimate, without those that stand apart from the majority.
/// Runs without a figure are passed over, and so are those without an interval if others have one.
Pooled pool(const std::vector<Estimate>& runs, double threshold, double widening);

/// What 95% intervals are stretched by, so that over this many comparisons the chance of any false
/// `slower` stays at 2.5%.
double widening(std::size_t comparisons);

/// By the medians and their intervals.
MetricChange compare_metric(Figure metric, const std::vector<Estimate>& baselines,
                            const Estimate& now, const Bars& bars);

// The verdict on one figure, where both sides were measured in several starts of the ranks.

/// A CPU shares its clock and caches with others, and whole runs have been a quarter slower than a
/// steady baseline of minutes before. Only three or more baselines show how much of that there is.
double unseen_drift(BackendKind backend, std::size_t baselines);

/// The figure's values in each start that has any. Empty if those are too few to show a spread.
Launches starts_of(const std::vector<Figures>& rounds, Figure metric);

/// Each side needs starts, but a single baseline may lack them.
MetricChange compare_starts(Figure metric, const std::vector<Launches>& baselines,
                            const Launches& now, const Bars& bars);

}  // namespace overlap
