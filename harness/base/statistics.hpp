#pragma once

#include <string>
#include <vector>

#include "harness/base/names.hpp"
#include "harness/base/units.hpp"

namespace overlap {

// Every function here leaves out values that do not apply, and gives kNone if none are left.

/// A smaller difference is not worth acting on, however sure it is.
inline constexpr double kLeastChange = 0.02;

double mean(const std::vector<double>& values);
double median(std::vector<double> values);
/// By nearest rank; `share` 1 is the maximum.
double percentile(std::vector<double> values, double share);

struct Estimate {
  double median = kNone;
  double lo = kNone;  // a 95% interval, from kLeastForInterval values on
  double hi = kNone;
  int count = 0;
};

/// The interval comes from order statistics, so it assumes nothing about the distribution.
/// With more `contenders`, the values are ratios, and it holds for every pair of them at once.
Estimate estimate(std::vector<double> values, std::size_t contenders = 2);

/// The values of each start of the ranks. Fresh processes differ by more than their rounds do.
using Launches = std::vector<std::vector<double>>;

/// Of all the values, with an interval that also covers the one of the launches' medians.
Estimate estimate_over(const Launches& launches, std::size_t contenders = 2);

inline constexpr std::size_t kLeastLaunches = 4;

/// For values that never shared a process, so that each launch counts once: Hodges and Lehmann's
/// estimate, with the rank-sum test's interval from kLeastLaunches on.
Estimate ratio_between(const Launches& over, const Launches& under, std::size_t contenders);

/// How many standard deviations leave this share of a normal distribution beyond them.
double normal_score(double tail);

inline Estimate scaled(const Estimate& value, double factor) {
  return {value.median * factor, value.lo * factor, value.hi * factor, value.count};
}

/// Whether the interval lies within that share of the median.
bool is_within(const Estimate& estimate, double share);

/// Round by round, for as many rounds as both have.
std::vector<double> paired_ratios(const std::vector<double>& over,
                                  const std::vector<double>& under);

inline constexpr int kLeastRounds = 10;
inline constexpr int kLeastForInterval = 6;

/// Where a ratio stands against 1.
enum class Verdict { none, above, below, tied, inconclusive };

/// A difference needs 10 rounds, an interval that excludes 1 and a median over 2% from it. Without
/// one, the ratio is tied if the whole interval is within 5% of 1.
Verdict judge(const Estimate& ratio);

/// Its word in a table, given those for the two kinds of difference.
std::string verdict_word(Verdict verdict, std::string_view above, std::string_view below);

inline bool differs(Verdict verdict) {
  return verdict == Verdict::above || verdict == Verdict::below;
}

// A median with its interval, as people read it. Each is empty for a figure that does not apply.

/// "1.42 (1.38-1.47)".
std::string format_ratio(const Estimate& ratio);
/// "1.42x (1.38-1.47)".
std::string format_times(const Estimate& ratio);
/// "41.2 ms (40.8-42.0)".
std::string format_time(const Estimate& time);

}  // namespace overlap
