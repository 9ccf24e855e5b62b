#include "bench/report/folder_reports.hpp"

#include <algorithm>

#include "bench/explain/causes.hpp"
#include "bench/explain/report.hpp"
#include "bench/page/page_file.hpp"
#include "bench/report/folder_page.hpp"
#include "bench/run/report.hpp"
#include "bench/run/scaling_report.hpp"
#include "bench/tune/report.hpp"
#include "bench/tune/tuning.hpp"
#include "harness/base/files.hpp"
#include "harness/cases/axes.hpp"

namespace overlap {

Report result_report(const ReportedRun& run, std::vector<std::string> notes) {
  std::ranges::copy(run.notes(), std::back_inserter(notes));
  if (run.manifest.kind == ResultKind::sweep || run.summaries.empty())
    return sweep_report(run, notes);
  return run.manifest.kind == ResultKind::explanation ? explanation_report(run, notes)
                                                      : tuning_report(run, notes);
}

Report folder_report(const ShownFolder& folder, const std::vector<std::string>& notes) {
  return folder.has_parts() ? scaling_report(folder.name, folder.runs, notes)
                            : result_report(folder.runs.front(), notes);
}

Report publish_parts(const std::string& folder) {
  const ShownFolder shown = read_folder(folder);
  Report report = folder_report(shown);
  replace_file(std::filesystem::path(folder) / kSummaryFile, to_csv(report.rows));
  report.page = std::filesystem::path(folder) / kReportFile;
  replace_file(report.page, html_report({shown}, report));
  return report;
}

void write_reports(const std::filesystem::path& folder, const ReportedRun& run,
                   const Report& report) {
  replace_file(folder / kReportFile, html_report({{run.name, {run}}}, report));
  if (run.manifest.kind == ResultKind::sweep) return;
  replace_file(
      folder / (run.manifest.kind == ResultKind::explanation ? kCausesFile : kFinalistsFile),
      to_csv(report.rows));
}

std::string short_answer(const ReportedRun& run) {
  if (run.manifest.kind == ResultKind::sweep || run.summaries.empty()) return "";
  if (run.manifest.kind == ResultKind::tuning) {
    const std::optional<Tuning> tuning = judge_candidates(run);
    return tuning && tuning->pick() != nullptr ? case_name(tuning->pick()->item) : "";
  }
  std::vector<std::string> named;
  for (const Cause& cause : find_causes(run).causes) {
    if (cause.is_named()) named.push_back(name_of(cause.kind));
  }
  return named.empty() ? "no cause" : join(named, ", ");
}

}  // namespace overlap
