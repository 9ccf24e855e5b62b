#pragma once

#include "harness/output/report.hpp"
#include "harness/results/reported_run.hpp"

namespace overlap::inline explain {

/// How the remedies that were measured did against the case as it was.
struct RemedyOutcome {
  std::string conclusion;  // empty if none was measured
  std::vector<std::string> paste;
  Table remedies;
};

RemedyOutcome remedy_outcome(const ReportedRun& run);

}  // namespace overlap::inline explain
