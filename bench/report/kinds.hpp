#pragma once

#include <filesystem>

#include "harness/results/reported_run.hpp"

namespace overlap::inline report {

/// What the command that made the run prints. `notes` come before its own.
std::string result_report(const ReportedRun& run, Format format,
                          std::vector<std::string> notes = {});

/// report.html, and the table of `explain` or `tune`.
void write_reports(const std::filesystem::path& folder, const ReportedRun& run);

/// What a run of `explain` or `tune` concluded, in a few words. Empty for `run`.
std::string short_answer(const ReportedRun& run);

}  // namespace overlap::inline report
