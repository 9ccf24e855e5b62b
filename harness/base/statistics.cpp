#include "harness/base/statistics.hpp"

#include <algorithm>

namespace overlap::inline base {
namespace {

void keep_sorted(std::vector<double>& values) {
  std::erase_if(values, [](double value) { return !applies(value); });
  std::ranges::sort(values);
}

/// The largest k for which fewer than k of n fair coins land heads with a chance of 1.6% or less.
/// At 2.5%, a noisy machine gave false alarms in over 4% of A/A cases.
std::size_t interval_rank(std::size_t count) {
  const auto n = static_cast<double>(count);
  double log_chance = -n * std::log(2.0);
  double tail = std::exp(log_chance);
  std::size_t rank = 0;
  while (tail <= 0.016) {
    const auto heads = static_cast<double>(++rank);
    log_chance += std::log((n - heads + 1) / heads);
    tail += std::exp(log_chance);
  }
  return rank;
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

Estimate estimate(std::vector<double> values) {
  keep_sorted(values);
  const std::size_t count = values.size();
  if (count == 0) return {};
  Estimate result{.median = (values[(count - 1) / 2] + values[count / 2]) / 2,
                  .count = static_cast<int>(count)};
  if (const std::size_t rank = interval_rank(count); rank > 0) {
    result.lo = values[rank - 1];
    result.hi = values[count - rank];
  }
  return result;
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

}  // namespace overlap::inline base
