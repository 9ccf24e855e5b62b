#include "bench/report/kinds.hpp"

#include "bench/explain/causes.hpp"
#include "bench/explain/report.hpp"
#include "bench/report/page.hpp"
#include "bench/run/report.hpp"
#include "bench/tune/report.hpp"
#include "bench/tune/tuning.hpp"
#include "harness/base/own_files.hpp"
#include "harness/model/axes.hpp"
#include "harness/output/render.hpp"

namespace overlap::inline report {

Report result_report(const ReportedRun& run, std::vector<std::string> notes) {
  std::ranges::copy(notes_of(run.manifest, run.summaries.size()), std::back_inserter(notes));
  if (run.manifest.kind == ResultKind::sweep || run.summaries.empty())
    return sweep_report(run, notes);
  return run.manifest.kind == ResultKind::explanation ? explanation_report(run, notes)
                                                      : tuning_report(run, notes);
}

void write_reports(const std::filesystem::path& folder, const ReportedRun& run) {
  replace_file(folder / kReportFile, html_report({run}));
  if (run.manifest.kind == ResultKind::sweep) return;
  replace_file(
      folder / (run.manifest.kind == ResultKind::explanation ? kCausesFile : kFinalistsFile),
      to_csv(result_report(run).rows));
}

std::string short_answer(const ReportedRun& run) {
  if (run.manifest.kind == ResultKind::sweep || run.summaries.empty()) return "";
  if (run.manifest.kind == ResultKind::tuning) {
    const std::optional<Tuning> tuning = judge_candidates(run);
    return tuning ? case_name(tuning->picked().summary->item) : "";
  }
  std::vector<std::string> named;
  for (const Cause& cause : find_causes(run).causes) {
    if (cause.is_named()) named.push_back(name_of(cause.kind));
  }
  return named.empty() ? "no cause" : join(named, ", ");
}

}  // namespace overlap::inline report
