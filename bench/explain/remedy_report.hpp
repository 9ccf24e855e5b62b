#pragma once

#include "bench/explain/remedies.hpp"
#include "bench/run/paste.hpp"

namespace overlap {

/// All is empty where no remedy was measured.
struct RemedyOutcome {
  Table remedies;
  std::string conclusion;
  Paste paste;
};

RemedyOutcome remedy_outcome(const ReportedRun& run);

/// Empty for a cause that was not named. One that was measured and did not help has no advice, and
/// only the command that repeats the measurement.
Remedy remedy_to_offer(const Cause& cause, const ReportedRun& run);

}  // namespace overlap
