#include <algorithm>
#include <numbers>

#include "harness/analysis/comparison.hpp"

namespace overlap {
namespace {

/// The median of the runs' medians, inside an interval that holds all of theirs.
Estimate envelope(const std::vector<Estimate>& runs, double stretch) {
  Estimate all{.count = std::ranges::min(runs, {}, &Estimate::count).count};
  std::vector<double> medians;
  for (const Estimate& run : runs) {
    medians.push_back(run.median);
    all.lo = std::fmin(all.lo, run.median - stretch * (run.median - run.lo));
    all.hi = std::fmax(all.hi, run.median + stretch * (run.hi - run.median));
  }
  all.median = median(medians);
  return all;
}

double relative_half_width(const Estimate& estimate) {
  return (estimate.hi - estimate.lo) / 2 / estimate.median;
}

}  // namespace

double widening(std::size_t comparisons) {
  const double chance = 0.025 / static_cast<double>(std::max<std::size_t>(comparisons, 1));
  double score = 0;
  while (std::erfc(score / std::numbers::sqrt2) / 2 > chance) score += 0.001;
  // Two like 95% intervals are disjoint when the difference is this many of its standard errors.
  constexpr double kDisjointScore = 1.96 * std::numbers::sqrt2;
  return std::max(1.0, score / kDisjointScore);
}

MetricChange compare_metric(std::size_t metric, const std::vector<Estimate>& baselines,
                            const Estimate& now, double threshold, double widening) {
  const Estimate base = envelope(baselines, widening);
  const Estimate wide = envelope({now}, widening);
  MetricChange change{metric, base.median, now.median, Outcome::inconclusive};
  if (std::min(base.count, now.count) < kLeastRounds || !applies(base.median / now.median))
    return change;

  const bool rose = now.median > base.median;
  const double factor = rose ? now.median / base.median : base.median / now.median;
  if (factor > 1 + threshold) {
    const bool disjoint = rose ? wide.lo > base.hi : wide.hi < base.lo;
    if (disjoint)
      change.outcome =
          rose == kMetrics[metric].higher_is_better ? Outcome::faster : Outcome::slower;
  } else if (std::hypot(relative_half_width(envelope(baselines, 1)), relative_half_width(now)) <=
             2 * threshold) {
    change.outcome = Outcome::same;
  }
  return change;
}

}  // namespace overlap
