#include "harness/results/reported_run.hpp"

namespace overlap::inline results {

ReportedRun summarise_run(const std::string& name, const SavedRun& saved) {
  ReportedRun run{name, saved.manifest, {}};
  const RunFacts facts = facts_of(saved.manifest);
  for (const Measurement& measurement : saved.finished)
    run.summaries.push_back(summarise(measurement, facts));
  return run;
}

}  // namespace overlap::inline results
