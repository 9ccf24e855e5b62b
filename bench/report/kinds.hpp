#pragma once

#include <filesystem>

#include "harness/output/report.hpp"
#include "harness/results/reported_run.hpp"

namespace overlap::inline report {

/// What the command that made the run prints. `notes` come before its own.
Report result_report(const ReportedRun& run, std::vector<std::string> notes = {});

/// report.html, and the table of `explain` or `tune`.
void write_reports(const std::filesystem::path& folder, const ReportedRun& run);

/// What a run of `explain` or `tune` concluded, in a few words. Empty for `run`.
std::string short_answer(const ReportedRun& run);

}  // namespace overlap::inline report
