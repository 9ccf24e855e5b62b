#pragma once

#include "bench/explain/causes.hpp"
#include "harness/model/axes.hpp"

namespace overlap::inline explain {

struct Remedy {
  std::string advice;
  std::string command;    // that tests it on the same case
  AxisValues tried = {};  // the lists of settings that explain measures itself
};

Remedy remedy_for(CauseKind cause, const Summary& real, const RunFacts& facts);

/// The real case, and each remedy for a cause that was named. Empty if none can be measured.
std::vector<Case> remedies_to_measure(const Explanation& explanation, const RunFacts& facts);

}  // namespace overlap::inline explain
