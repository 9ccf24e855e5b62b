#include "bench/report/kinds.hpp"

#include "bench/explain/report.hpp"
#include "bench/report/page.hpp"
#include "bench/run/report.hpp"
#include "bench/tune/report.hpp"
#include "harness/base/own_files.hpp"
#include "harness/model/axes.hpp"

namespace overlap::inline report {

std::string result_report(const ReportedRun& run, Format format, std::vector<std::string> notes) {
  std::ranges::copy(notes_of(run.manifest, run.summaries.size()), std::back_inserter(notes));
  const RunFacts facts = facts_of(run.manifest);
  if (run.manifest.kind == Command::run || run.summaries.empty())
    return sweep_report(run.summaries, facts, notes, format);
  return run.manifest.kind == Command::explain
             ? explanation_report(run.summaries, facts, notes, format)
             : tuning_report(run, notes, format);
}

void write_reports(const std::filesystem::path& folder, const ReportedRun& run) {
  replace_file(folder / kReportFile, html_report({run}));
  if (run.manifest.kind == Command::run) return;
  replace_file(folder / (run.manifest.kind == Command::explain ? kCausesFile : kFinalistsFile),
               result_report(run, Format::csv));
}

std::string short_answer(const ReportedRun& run) {
  if (run.manifest.kind == Command::run || run.summaries.empty()) return "";
  if (run.manifest.kind == Command::tune) {
    const std::optional<Tuning> tuning = judge_candidates(run.summaries);
    return tuning ? case_name(tuning->finalists[tuning->pick].summary->item) : "";
  }
  std::vector<std::string> named;
  for (const Cause& cause : find_causes(run.summaries, facts_of(run.manifest)).causes) {
    if (cause.is_named()) named.push_back(name_of(cause.kind));
  }
  return named.empty() ? "no cause" : join(named, ", ");
}

}  // namespace overlap::inline report
