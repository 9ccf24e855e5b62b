#include "bench/results/reported_run.hpp"

namespace overlap {
namespace {

ReportedRun read_own_cases(const std::string& folder) {
  const SavedRun saved = read_saved_run(folder);
  ReportedRun run{folder, saved.manifest, {}};
  const RunFacts facts = facts_of(saved.manifest);
  for (const Measurement& measurement : saved.finished)
    run.summaries.push_back(summarise(measurement, facts));
  return run;
}

}  // namespace

std::vector<std::string> ReportedRun::notes() const {
  std::vector<std::string> all = notes_of(manifest, count_finished(summaries));
  if (lacks_remedies()) all.emplace_back("The run is unfinished: its remedies were not measured.");
  return all;
}

ReportedRun read_run(const std::string& folder) {
  ReportedRun run = read_own_cases(folder);
  if (run.manifest.kind == ResultKind::explanation) run.remedies = read_remedies(folder);
  return run;
}

std::shared_ptr<const ReportedRun> read_remedies(const std::filesystem::path& folder) {
  if (!exists(folder / kRemediesFolder / kManifestFile)) return nullptr;
  return std::make_shared<const ReportedRun>(read_own_cases(folder / kRemediesFolder));
}

}  // namespace overlap
