#pragma once

#include "bench/compare/criteria.hpp"
#include "harness/base/statistics.hpp"

// The verdict on one figure of one case.
namespace overlap {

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

/// Makes the verdict `unjudged` if `at_most` is over the limit, unless it is worse already.
void hold_to_limit(MetricChange& change, double limit, const std::string& cause);

}  // namespace overlap
