// Whatever else a machine does can only add time, so the faster half of a run's rounds repeats
// better than its median: within 6% against 10%, for an overlapped time on a shared virtual
// machine. That half decides. The median is a second look, for a change that spares some of the
// rounds.

#include "bench/compare/compare_metric.hpp"

#include <fmt/format.h>
#include <functional>
#include <numbers>
#include <span>

namespace overlap {
namespace {

// Unchanged launches of a shared-memory all-reduce differ by up to 2.3 times. A greater change is
// not put down to noise, however wide the intervals, even where no limit is set.
constexpr double kBeyondNoise = 2.5;

constexpr const char* kDrifts = "a CPU's speed drifts too much";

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

// In standard errors. They were set by replaying 1,300 unchanged starts on such a machine through
// the gate, which looks several times, at errors that are themselves estimates.
constexpr double kSurelyWorse = 4;
constexpr double kWorseIfLarge = 3.5;  // is enough for a change beyond the limit
constexpr double kTypicallyWorse = 6;  // for the median alone, which follows every slow spell
constexpr double kLikelyWorse = 2;
constexpr double kRuledOut = 1;

enum class Look { faster_half, typical };

/// Values here are logarithms, with the sign that makes more worse.
Launches as_costs(Launches starts, Figure metric) {
  const double sign = row_of(metric).style.higher_is_better ? -1 : 1;
  for (std::vector<double>& values : starts) {
    for (double& value : values) value = sign * std::log(value);
  }
  return starts;
}

double level_of(std::vector<double> costs, Look look) {
  if (look == Look::typical) return median(costs);
  std::ranges::sort(costs);
  costs.resize((costs.size() + 1) / 2);
  return mean(costs);
}

std::vector<double> all_rounds(const Launches& starts) {
  std::vector<double> all;
  for (const std::vector<double>& values : starts)
    std::ranges::copy(values, std::back_inserter(all));
  return all;
}

/// The standard deviation of a start within its run, over all the runs. For the faster rounds it
/// is taken from the faster starts, so that a few disturbed ones do not blind the gate.
double spread_of(std::span<const Launches> runs, Look look) {
  std::vector<double> squares;
  for (const Launches& run : runs) {
    std::vector<double> levels;
    for (const std::vector<double>& start : run) levels.push_back(level_of(start, look));
    const double middle = median(levels);
    for (const double level : levels) {
      const double square = (level - middle) * (level - middle);
      squares.push_back(look == Look::typical ? square : level < middle ? 2 * square : 0);
    }
  }
  return std::sqrt(mean(squares));
}

/// With an interval of two standard errors. Neighbouring starts share their minute's luck, so a
/// part of the spread stays however many there are: 30 starts that vary by 10% give an error of 4%.
Estimate reading_of(const Launches& run, Look look, double spread) {
  if (run.empty()) return {};
  constexpr double kLastingShare = 0.1;
  const double error = spread * std::sqrt(2 / static_cast<double>(run.size()) + kLastingShare);
  const double level = level_of(all_rounds(run), look);
  return {std::exp(level), std::exp(level - 2 * error), std::exp(level + 2 * error), kLeastRounds};
}

/// How much worse the new run is, and the standard error of that in each direction.
struct Gap {
  double size, error_down, error_up;
  Pooled base;
};

/// The new run is the last of `runs`.
Gap gap_in(const std::vector<Launches>& runs, Look look, double threshold) {
  const double spread = spread_of(runs, look);
  std::vector<Estimate> readings;
  for (const Launches& run : runs) {
    // A few starts can agree by chance, but a run that scatters more than the rest was disturbed.
    readings.push_back(reading_of(run, look, std::fmax(spread, spread_of({&run, 1}, look))));
  }
  const Estimate now = readings.back();
  readings.pop_back();
  const Pooled pooled = pool(readings, threshold, 1);
  const Estimate& base = pooled.estimate;
  const double own = std::log(now.hi / now.median);
  return {std::log(now.median / base.median), std::hypot(own, std::log(base.hi / base.median)) / 2,
          std::hypot(own, std::log(base.median / base.lo)) / 2, pooled};
}

/// Makes the verdict `unjudged` if `at_most` is over the limit, unless it is worse already.
void hold_to_limit(MetricChange& change, double limit, const std::string& cause) {
  if (change.verdict > ChangeVerdict::inconclusive || !(change.at_most >= limit)) return;
  change.verdict = ChangeVerdict::unjudged;
  change.reason = fmt::format("{} to rule out a regression of {:g}%", cause, 100 * limit);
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
  const double least = std::max(threshold, is_time(metric) ? bars.drift : 0);
  if (noise > 0) change.detectable = std::max(least, noise - 1);
  const Estimate& plain_top = higher_is_better ? base.estimate : now;
  const Estimate& plain_bottom = higher_is_better ? now : base.estimate;
  change.at_most =
      ratio * std::exp(std::hypot(std::log(plain_top.hi / top.median),
                                  std::log(bottom.median / std::max(plain_bottom.lo, 0.0)))) -
      1;

  const bool disagree = base.most / base.least > 1 + 2 * threshold;
  std::string cause =
      disagree ? "the baselines differ too much among themselves" : "the intervals are too wide";
  const double worse = higher_is_better ? base.most / change.now : change.now / base.least;
  const bool is_apart = top.lo > bottom.hi || top.hi < bottom.lo;
  const double size = std::max(ratio, 1 / ratio);
  if (is_apart && size > 1 + least) {
    change.verdict = ratio > 1 ? ChangeVerdict::slower : ChangeVerdict::faster;
  } else if (is_apart && size > 1 + threshold) {
    change.verdict = ChangeVerdict::inconclusive;
    cause = change.reason = kDrifts;
  } else if (size <= 1 + threshold && std::hypot(relative_half_width(base.estimate),
                                                 relative_half_width(now)) <= 2 * threshold) {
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

double unseen_drift(BackendKind backend, std::size_t baselines) {
  constexpr double kDriftOfCpus = 0.25;
  return backend == BackendKind::host && baselines < 3 ? kDriftOfCpus : 0;
}

Launches starts_of(const std::vector<Figures>& rounds, Figure metric) {
  Launches starts = by_launch(rounds, values_of(rounds, metric));
  for (std::vector<double>& values : starts) std::erase_if(values, std::not_fn(is_figure));
  std::erase_if(starts, [](const std::vector<double>& values) { return values.empty(); });
  return starts.size() < kLeastLaunches ? Launches{} : starts;
}

MetricChange compare_starts(Figure metric, const std::vector<Launches>& baselines,
                            const Launches& now, const Bars& bars) {
  std::vector<Launches> runs;
  for (const Launches& each : baselines) runs.push_back(as_costs(each, metric));
  runs.push_back(as_costs(now, metric));
  const Gap typical = gap_in(runs, Look::typical, bars.threshold);
  // A disturbance can move a ratio either way.
  const Gap best = is_time(metric) ? gap_in(runs, Look::faster_half, bars.threshold) : typical;

  const double least = std::log1p(bars.threshold);
  const double drift = is_time(metric) ? std::log1p(bars.drift) : 0;
  const auto beyond_noise = [&](double error) {
    const double if_large = std::max(std::log1p(bars.limit), kWorseIfLarge * bars.widening * error);
    return std::max({least, drift, std::min(kSurelyWorse * bars.widening * error, if_large)});
  };
  const auto is_shown = [&](double sign, double Gap::* error) {
    return sign * typical.size > least &&
           (sign * best.size > beyond_noise(best.*error) ||
            sign * typical.size > drift + kTypicallyWorse * bars.widening * typical.*error);
  };
  const double base = typical.base.estimate.median;
  const auto shown = [&](double cost) {
    return row_of(metric).style.higher_is_better ? 1 / cost : cost;
  };
  MetricChange change{
      .metric = metric,
      .base = shown(base),
      .now = shown(base * std::exp(typical.size)),
      .verdict = ChangeVerdict::inconclusive,
      .left_out = best.base.left_out,
      .detectable = std::expm1(beyond_noise(best.error_down)),
      .at_most = std::expm1(std::max(best.size + kRuledOut * best.error_up, typical.size))};
  const bool is_drift =
      drift > 0 && kSurelyWorse * best.error_down < drift && std::abs(typical.size) > least;
  const std::string cause = is_drift ? kDrifts : "the starts differ too much";
  if (is_shown(1, &Gap::error_down)) {
    change.verdict = ChangeVerdict::slower;
  } else if (is_shown(-1, &Gap::error_up)) {
    change.verdict = ChangeVerdict::faster;
  } else if (std::abs(typical.size) <= least && typical.error_up <= least) {
    change.verdict = ChangeVerdict::same;
  } else {
    change.reason = cause;
    change.leans_slower =
        typical.size > least && best.size > std::max(drift, kLikelyWorse * best.error_down);
  }
  hold_to_limit(change, bars.limit, cause);
  return change;
}

}  // namespace overlap
