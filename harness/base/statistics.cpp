#include "harness/base/statistics.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <numbers>

namespace overlap {
namespace {

void keep_sorted(std::vector<double>& values) {
  std::erase_if(values, [](double value) { return !applies(value); });
  std::ranges::sort(values);
}

/// The chance that an interval may lie wholly to one side of the truth. At 2.5%, a noisy machine
/// gave false alarms in over 4% of A/A cases. Any contender can come out best, so each pair counts.
double allowed_tail(std::size_t contenders) {
  const auto count = static_cast<double>(std::max<std::size_t>(contenders, 2));
  return 0.016 / (count * (count - 1) / 2);
}

/// The largest k for which fewer than k of n fair coins land heads with a chance of `most` or less.
std::size_t interval_rank(std::size_t count, double most) {
  const auto n = static_cast<double>(count);
  double log_chance = -n * std::log(2.0);
  double tail = std::exp(log_chance);
  std::size_t rank = 0;
  while (tail <= most) {
    const auto heads = static_cast<double>(++rank);
    log_chance += std::log((n - heads + 1) / heads);
    tail += std::exp(log_chance);
  }
  return rank;
}

/// For each u, the chance that one side wins u of the m x n pairs, if all m + n values are alike:
/// the coefficients of a Gaussian binomial. For 1 against 2, that is a third each for 0, 1 and 2.
std::vector<double> chances_of_wins(std::size_t m, std::size_t n) {
  std::vector<double> chances(m * n + 1);
  chances[0] = 1;
  for (std::size_t i = 1; i <= m; ++i) {
    for (std::size_t u = m * n; u >= n + i; --u) chances[u] -= chances[u - n - i];
    for (std::size_t u = i; u <= m * n; ++u) chances[u] += chances[u - i];
    for (double& chance : chances) chance *= static_cast<double>(i) / static_cast<double>(n + i);
  }
  return chances;
}

/// Where even the whole range of the ratios is too often wrong, it is stretched by as much as a
/// normal distribution would need.
Estimate stretched(Estimate ratio, double tail_reached, double tail_allowed) {
  const double power = normal_score(tail_allowed) / normal_score(tail_reached);
  ratio.lo = ratio.median * std::pow(ratio.lo / ratio.median, power);
  ratio.hi = ratio.median * std::pow(ratio.hi / ratio.median, power);
  return ratio;
}

std::vector<double> medians_of(const Launches& launches) {
  std::vector<double> medians;
  for (const std::vector<double>& values : launches) medians.push_back(median(values));
  keep_sorted(medians);
  return medians;
}

std::vector<double> pooled_values(const Launches& launches) {
  std::vector<double> all;
  for (const std::vector<double>& values : launches)
    all.insert(all.end(), values.begin(), values.end());
  keep_sorted(all);
  return all;
}

std::string with_interval(const Estimate& value, int decimals, const std::string& unit) {
  std::string middle = format_number(value.median, decimals, unit);
  if (middle.empty() || !applies(value.lo) || !applies(value.hi)) return middle;
  const std::string lo = format_number(value.lo, decimals);
  const std::string hi = format_number(value.hi, decimals);
  return lo == hi ? middle : fmt::format("{} ({}-{})", middle, lo, hi);
}

}  // namespace

double mean(const std::vector<double>& values) {
  double sum = 0;
  int count = 0;
  for (const double value : values) {
    if (!applies(value)) continue;
    sum += value;
    ++count;
  }
  return count == 0 ? kNone : sum / count;
}

double median(std::vector<double> values) { return estimate(std::move(values)).median; }

double percentile(std::vector<double> values, double share) {
  keep_sorted(values);
  if (values.empty()) return kNone;
  const auto rank = static_cast<std::size_t>(std::ceil(share * static_cast<double>(values.size())));
  return values[std::max<std::size_t>(rank, 1) - 1];
}

Estimate estimate(std::vector<double> values, std::size_t contenders) {
  keep_sorted(values);
  const std::size_t count = values.size();
  if (count == 0) return {};
  Estimate result{.median = (values[(count - 1) / 2] + values[count / 2]) / 2,
                  .count = static_cast<int>(count)};
  if (count < kLeastForInterval) return result;
  const double tail = allowed_tail(contenders);
  const std::size_t rank = interval_rank(count, tail);
  result.lo = values[std::max<std::size_t>(rank, 1) - 1];
  result.hi = values[count - std::max<std::size_t>(rank, 1)];
  return rank > 0 ? result : stretched(result, std::exp2(-static_cast<double>(count)), tail);
}

Estimate estimate_over(const Launches& launches, std::size_t contenders) {
  Estimate result = estimate(pooled_values(launches), contenders);
  if (launches.size() < 2 || !applies(result.lo)) return result;
  const std::vector<double> medians = medians_of(launches);
  const Estimate between = estimate(medians);
  result.lo = std::min(result.lo, applies(between.lo) ? between.lo : medians.front());
  result.hi = std::max(result.hi, applies(between.hi) ? between.hi : medians.back());
  return result;
}

Estimate ratio_between(const Launches& over, const Launches& under, std::size_t contenders) {
  const std::vector<double> tops = medians_of(over);
  const std::vector<double> bottoms = medians_of(under);
  std::vector<double> ratios;
  for (const double top : tops) {
    for (const double bottom : bottoms) ratios.push_back(top / bottom);
  }
  std::ranges::sort(ratios);
  Estimate result{
      .median = median(ratios),
      .count = static_cast<int>(std::min(pooled_values(over).size(), pooled_values(under).size()))};
  if (std::min(tops.size(), bottoms.size()) < kLeastLaunches) return result;

  const std::vector<double> chances = chances_of_wins(tops.size(), bottoms.size());
  const double allowed = allowed_tail(contenders);
  std::size_t beyond = 0;
  double tail = chances[0];
  while (tail + chances[beyond + 1] <= allowed) tail += chances[++beyond];
  result.lo = ratios[beyond];
  result.hi = ratios[ratios.size() - 1 - beyond];
  return tail <= allowed ? result : stretched(result, tail, allowed);
}

double normal_score(double tail) {
  double score = 0;
  for (int bit = 4; bit > -20; --bit) {
    const double further = score + std::exp2(bit);
    if (std::erfc(further / std::numbers::sqrt2) / 2 > tail) score = further;
  }
  return score;
}

bool is_within(const Estimate& estimate, double share) {
  return estimate.lo >= estimate.median * (1 - share) &&
         estimate.hi <= estimate.median * (1 + share);
}

std::vector<double> paired_ratios(const std::vector<double>& over,
                                  const std::vector<double>& under) {
  std::vector<double> ratios;
  for (std::size_t i = 0; i < std::min(over.size(), under.size()); ++i)
    ratios.push_back(over[i] / under[i]);
  return ratios;
}

Verdict judge(const Estimate& ratio) {
  if (ratio.count == 0) return Verdict::none;
  if (ratio.count < kLeastRounds) return Verdict::inconclusive;
  if (ratio.lo > 1 && ratio.median > 1 + kLeastChange) return Verdict::above;
  if (ratio.hi < 1 && ratio.median < 1 - kLeastChange) return Verdict::below;
  // A tie is a finding too: the interval must rule out a difference that would matter.
  constexpr double kWidestTie = 0.05;
  return ratio.lo >= 1 - kWidestTie && ratio.hi <= 1 + kWidestTie ? Verdict::tied
                                                                  : Verdict::inconclusive;
}

std::string verdict_word(Verdict verdict, std::string_view above, std::string_view below) {
  switch (verdict) {
    case Verdict::above: return std::string(above);
    case Verdict::below: return std::string(below);
    case Verdict::tied: return "tied";
    case Verdict::inconclusive: return "inconclusive";
    case Verdict::none: break;
  }
  return "";
}

std::string format_ratio(const Estimate& ratio) { return with_interval(ratio, 2, ""); }

std::string format_times(const Estimate& ratio) { return with_interval(ratio, 2, "x"); }

std::string format_time(const Estimate& time) {
  const auto [unit_us, unit, decimals] = time_scale(time.median);
  return with_interval({time.median / unit_us, time.lo / unit_us, time.hi / unit_us}, decimals,
                       " " + std::string(unit));
}

}  // namespace overlap
