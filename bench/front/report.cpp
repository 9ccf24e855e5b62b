#include "harness/report/report.hpp"

#include "bench/front/commands.hpp"
#include "harness/core/files.hpp"
#include "harness/report/console.hpp"
#include "harness/report/html_report.hpp"
#include "harness/results/saved_run.hpp"

namespace overlap {
namespace {

std::filesystem::path page_path(const Invocation& invocation) {
  std::filesystem::path chosen = invocation.settings.output;
  if (chosen.empty()) {
    return invocation.paths.size() == 1
               ? invocation.paths.front() / std::filesystem::path(kReportFile)
               : kReportFile;
  }
  std::error_code ignored;
  if (is_directory(chosen, ignored)) return chosen / kReportFile;
  // The page is replaced each time, which must not happen to a file of another kind.
  if (chosen.extension() != ".html")
    throw InputError("--output: name a folder that exists, or a file ending in .html");
  return chosen;
}

}  // namespace

int report_command(const Invocation& invocation) {
  const std::filesystem::path page = page_path(invocation);
  const Format format = invocation.settings.format;
  if (format == Format::json && invocation.paths.size() > 1)
    throw InputError("--format json takes one folder");
  std::vector<ReportedRun> runs;
  std::string text;
  for (const std::string& folder : invocation.paths) {
    const SavedRun saved = read_saved_run(folder);
    const RunFacts facts = facts_of(saved.manifest);
    ReportedRun& run = runs.emplace_back(ReportedRun{folder, saved.manifest, {}});
    for (const Measurement& measurement : saved.finished)
      run.summaries.push_back(summarise(measurement, facts));
    std::vector<std::string> notes = notes_of(saved.manifest, run.summaries.size());
    if (invocation.paths.size() > 1) notes.insert(notes.begin(), "From " + folder);
    const std::string part = sweep_report(run.summaries, facts, notes, format);
    // Several folders make one CSV table, under one header.
    text += text.empty()            ? part
            : format == Format::csv ? part.substr(part.find('\n') + 1)
                                    : "\n" + part;
  }
  print_result(text);
  replace_file(page, html_report(runs));
  print_notice("wrote " + page.string());
  return kExitDone;
}

}  // namespace overlap
