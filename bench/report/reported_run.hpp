#pragma once

#include <filesystem>

#include "harness/results/saved_run.hpp"

namespace overlap {

struct ReportedRun {
  std::string name;
  Manifest manifest;
  std::vector<Summary> summaries;
};

ReportedRun summarise_run(const std::string& name, const SavedRun& saved);

/// What the command that made the run prints. `notes` come before its own.
std::string result_report(const ReportedRun& run, Format format,
                          std::vector<std::string> notes = {});

/// report.html, and the table of `explain` or `tune`.
void write_reports(const std::filesystem::path& folder, const ReportedRun& run);

/// What a run of `explain` or `tune` concluded, in a few words. Empty for `run`.
std::string short_answer(const ReportedRun& run);

}  // namespace overlap
