#pragma once

#include <filesystem>

#include "bench/results/reported_run.hpp"
#include "harness/output/report.hpp"

namespace overlap {

/// What the command that made the run prints. `notes` come before its own.
Report result_report(const ReportedRun& run, std::vector<std::string> notes = {});

/// The same for a folder that may have parts.
Report folder_report(const ShownFolder& folder, const std::vector<std::string>& notes = {});

/// Writes summary.csv and report.html of a folder with parts, and returns its report.
Report publish_parts(const std::string& folder);

/// report.html, and the table of `explain` or `tune`.
void write_reports(const std::filesystem::path& folder, const ReportedRun& run,
                   const Report& report);

/// What a run of `explain` or `tune` concluded, in a few words. Empty for `run`.
std::string short_answer(const ReportedRun& run);

}  // namespace overlap
