#pragma once

#include "harness/model/contest.hpp"

namespace overlap::inline run {

/// What the other values of one factor do, with the rest as in the pick.
struct Influence {
  Factor factor;
  Verdict verdict;  // `above` if one is slower, and `tied` if all are known to be close
  const Summary* worst;
  double cost;  // its time over the pick's
};

/// What follows from a contest, for its chosen case.
struct Decision {
  Case advised;                         // the chosen case, without any setting that did nothing
  const Summary* by_default = nullptr;  // at the chosen size; null if that was not measured
  Estimate gain_over_default;
  /// Over the fastest serial run, since a setting that throttles the collective flatters its own.
  /// Empty where the serial run does other work.
  Estimate gain_over_serial;
  Verdict overlap = Verdict::none;  // of that gain
  std::vector<Influence> influences;
  bool any_is_slower = false;
  Factors to_set;  // those that the pick changes, but for any whose values all did alike
};

Decision decide(const Contest& contest);

/// A sentence for each factor that the back end ignores or a variable overrides, or empty.
std::string what_had_no_effect(const Contest& contest);

/// Whether it has a factor other than size.
bool has_settings(const Contest& contest);

}  // namespace overlap::inline run
