#include "bench/compare/compare_metric.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

namespace overlap::inline compare {
namespace {

// Unchanged launches of a shared-memory all-reduce differ by up to 2.3 times. A greater change is
// not put down to noise, however wide the intervals.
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

MetricChange compare_metric(Figure metric, const std::vector<Estimate>& baselines,
                            const Estimate& now, double threshold, double widening) {
  const FigureStyle& kind = row_of(metric).style;
  const Pooled base = pool(baselines, threshold, 1);
  MetricChange change{.metric = metric,
                      .base = base.estimate.median,
                      .now = now.median,
                      .verdict = ChangeVerdict::unjudged,
                      .reason = what_is_lacking(base.estimate, now),
                      .left_out = base.left_out};
  change.lacks_figures = !change.reason.empty();
  if (change.lacks_figures) return change;

  const bool rose = change.now > change.base;
  if ((rose ? change.now / change.base : change.base / change.now) > 1 + threshold) {
    const Estimate wide_base = pool(baselines, threshold, widening).estimate;
    const Estimate wide_now = pool({now}, threshold, widening).estimate;
    if (rose ? wide_now.lo > wide_base.hi : wide_now.hi < wide_base.lo) {
      change.verdict =
          rose == kind.higher_is_better ? ChangeVerdict::faster : ChangeVerdict::slower;
      return change;
    }
  } else if (std::hypot(relative_half_width(base.estimate), relative_half_width(now)) <=
             2 * threshold) {
    change.verdict = ChangeVerdict::same;
    return change;
  }

  const bool disagree = base.most / base.least > 1 + 2 * threshold;
  change.reason =
      disagree ? "the baselines differ too much among themselves" : "the intervals are too wide";
  const double worse = kind.higher_is_better ? base.most / change.now : change.now / base.least;
  if (worse < std::max(kBeyondNoise, 1 + threshold)) {
    change.verdict = ChangeVerdict::inconclusive;
  } else {
    change.reason =
        fmt::format("it is {:.1f} times worse than a baseline, but {}", worse, change.reason);
  }
  return change;
}

}  // namespace overlap::inline compare
