#include "bench/compare/between_starts.hpp"

#include <algorithm>
#include <functional>
#include <span>

// Whatever else a machine does can only add time, so the faster half of a run's rounds repeats
// better than its median: within 6% against 10%, for an overlapped time on a shared virtual
// machine. That half decides. The median is a second look, for a change that spares some of the
// rounds.
namespace overlap {
namespace {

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

}  // namespace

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
  const std::string cause =
      is_drift ? "a CPU's speed drifts too much" : "the starts differ too much";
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
