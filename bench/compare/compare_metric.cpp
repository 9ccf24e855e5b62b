#include "bench/compare/compare_metric.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

namespace overlap {
namespace {

// Unchanged launches of a shared-memory all-reduce differ by up to 2.3 times. A greater change is
// not put down to noise, however wide the intervals, even where no limit is set.
constexpr double kBeyondNoise = 2.5;

bool has_interval(const Estimate& run) { return applies(run.lo) && applies(run.hi); }

double relative_half_width(const Estimate& estimate) {
  return (estimate.hi - estimate.lo) / 2 / estimate.median;
}

std::vector<std::size_t> usable_runs(const std::vector<Estimate>& runs) {
  const bool any_interval = std::ranges::any_of(
      runs, [](const Estimate& run) { return is_figure(run.median) && has_interval(run); });
  std::vector<std::size_t> usable;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (is_figure(runs[i].median) && has_interval(runs[i]) == any_interval) usable.push_back(i);
  }
  return usable;
}

/// By the median distance from the median, which one run cannot move far. Of 100, 103, 97, 101 and
/// 300, that is 2%, and five times it leaves out 300 alone.
std::vector<std::size_t> standing_apart(const std::vector<Estimate>& runs,
                                        const std::vector<std::size_t>& usable, double threshold) {
  constexpr double kMostDistances = 5;  // 3.4 standard deviations
  std::vector<double> distances;
  for (const std::size_t i : usable) distances.push_back(std::log(runs[i].median));
  const double middle = median(distances);
  for (double& distance : distances) distance = std::abs(distance - middle);
  // A few runs can agree, or scatter, by chance. So twice the threshold is near, and double is far.
  const double fence = std::max(std::log1p(2 * threshold),
                                std::min(kMostDistances * median(distances), std::numbers::ln2));
  std::vector<std::size_t> apart;
  for (std::size_t i = 0; i < usable.size(); ++i) {
    if (distances[i] > fence) apart.push_back(usable[i]);
  }
  return 2 * apart.size() < usable.size() ? apart : std::vector<std::size_t>{};
}

/// Empty if both sides have a figure and an interval.
std::string what_is_lacking(const Estimate& base, const Estimate& now) {
  for (const auto& [side, run] : {std::pair("the new run", now), {"the baseline", base}}) {
    if (!is_figure(run.median)) return fmt::format("{} has no figure", side);
    if (has_interval(run)) continue;
    return run.count < kLeastForInterval
               ? fmt::format("{} has {}, and an interval needs {}", side,
                             counted(static_cast<std::size_t>(run.count), "round"),
                             kLeastForInterval)
               : fmt::format("{} has no interval", side);
  }
  return "";
}

}  // namespace

Pooled pool(const std::vector<Estimate>& runs, double threshold, double widening) {
  const std::vector<std::size_t> usable = usable_runs(runs);
  Pooled pooled{.left_out = standing_apart(runs, usable, threshold)};
  std::vector<double> medians;
  std::vector<double> below;
  std::vector<double> above;
  int rounds = 0;
  for (const std::size_t i : usable) {
    if (std::ranges::count(pooled.left_out, i) > 0) continue;
    const Estimate& run = runs[i];
    medians.push_back(run.median);
    below.push_back(1 - run.lo / run.median);
    above.push_back(run.hi / run.median - 1);
    rounds = std::max(rounds, run.count);
  }
  // The medians' range already shows some of each run's own noise, and more so the more there are.
  const double share = widening / std::sqrt(static_cast<double>(medians.size()));
  pooled.least = percentile(medians, 0);
  pooled.most = percentile(medians, 1);
  pooled.estimate = {median(medians), pooled.least * (1 - share * median(below)),
                     pooled.most * (1 + share * median(above)), rounds};
  return pooled;
}

double widening(std::size_t comparisons) {
  const double chance = 0.025 / static_cast<double>(std::max<std::size_t>(comparisons, 1));
  // Two like 95% intervals are disjoint when the difference is this many of its standard errors.
  constexpr double kDisjointScore = 1.96 * std::numbers::sqrt2;
  return std::max(1.0, normal_score(chance) / kDisjointScore);
}

void hold_to_limit(MetricChange& change, double limit, const std::string& cause) {
  if (change.verdict > ChangeVerdict::inconclusive || !(change.at_most >= limit)) return;
  change.verdict = ChangeVerdict::unjudged;
  change.reason = fmt::format("{} to rule out a regression of {:g}%", cause, 100 * limit);
}

MetricChange compare_metric(Figure metric, const std::vector<Estimate>& baselines,
                            const Estimate& now, const Bars& bars) {
  const bool higher_is_better = row_of(metric).style.higher_is_better;
  const double threshold = bars.threshold;
  const Pooled base = pool(baselines, threshold, 1);
  MetricChange change{.metric = metric,
                      .base = base.estimate.median,
                      .now = now.median,
                      .verdict = ChangeVerdict::unjudged,
                      .reason = what_is_lacking(base.estimate, now),
                      .left_out = base.left_out};
  change.lacks_figures = !change.reason.empty();
  if (change.lacks_figures) return change;

  // A regression raises `top` over `bottom`.
  Estimate top = pool({now}, threshold, bars.widening).estimate;
  Estimate bottom = pool(baselines, threshold, bars.widening).estimate;
  if (higher_is_better) std::swap(top, bottom);
  const double ratio = top.median / bottom.median;
  const double noise = (top.median / top.lo) * (bottom.hi / bottom.median);
  if (noise > 0) change.detectable = std::max(threshold, noise - 1);
  const Estimate& plain_top = higher_is_better ? base.estimate : now;
  const Estimate& plain_bottom = higher_is_better ? now : base.estimate;
  change.at_most =
      ratio * std::exp(std::hypot(std::log(plain_top.hi / top.median),
                                  std::log(bottom.median / std::max(plain_bottom.lo, 0.0)))) -
      1;

  const bool disagree = base.most / base.least > 1 + 2 * threshold;
  const std::string cause =
      disagree ? "the baselines differ too much among themselves" : "the intervals are too wide";
  const double worse = higher_is_better ? base.most / change.now : change.now / base.least;
  if (ratio > 1 + threshold && top.lo > bottom.hi) {
    change.verdict = ChangeVerdict::slower;
  } else if (1 / ratio > 1 + threshold && top.hi < bottom.lo) {
    change.verdict = ChangeVerdict::faster;
  } else if (std::max(ratio, 1 / ratio) <= 1 + threshold &&
             std::hypot(relative_half_width(base.estimate), relative_half_width(now)) <=
                 2 * threshold) {
    change.verdict = ChangeVerdict::same;
  } else if (worse < std::max(kBeyondNoise, 1 + threshold)) {
    change.verdict = ChangeVerdict::inconclusive;
    change.reason = cause;
  } else {
    change.reason = fmt::format("it is {:.1f} times worse than a baseline, but {}", worse, cause);
  }
  hold_to_limit(change, bars.limit, cause);
  return change;
}

}  // namespace overlap
