#pragma once

#include "bench/explain/causes.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {

struct Remedy {
  std::string advice;
  std::string command;    // that tests it on the same case
  AxisValues tried = {};  // the lists of settings that explain measures itself
};

/// The case that was explained, with each setting that the user listed at its default. Remedies are
/// changes to this one.
Summary as_by_default(const ReportedRun& run);

Remedy remedy_for(CauseKind cause, const Summary& real, const RunFacts& facts);

/// Every combination of its lists.
std::vector<Case> cases_to_try(const Remedy& remedy, const Case& usual);

/// The case as by default, then the settings that the user listed, and each remedy for a cause that
/// was named. Empty if there is nothing to compare.
std::vector<Case> remedies_to_measure(const ReportedRun& run);

}  // namespace overlap
