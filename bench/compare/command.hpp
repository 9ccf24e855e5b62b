#pragma once

#include "bench/compare/compare_metric.hpp"
#include "bench/compare/comparison.hpp"
#include "bench/compare/report.hpp"
#include "harness/config/settings.hpp"

namespace overlap {

/// A folder's run, or one for each number of ranks.
struct RecordedFolder {
  std::string name;
  std::vector<RecordedRun> runs;
  std::vector<int> unreached_counts;  // of ranks, that were asked for and never started
};

/// Throws InputError.
RecordedFolder read_recorded_folder(const std::string& name);

Command compare_command();

/// The flags that say what fails a gate, and their values. Throws InputError.
std::vector<Option> criteria_options();
Criteria criteria_of(const Invocation& invocation);

/// Prints the last folder against the others, and returns the exit code. Throws InputError.
int compare_folders(const std::vector<std::string>& paths, const Criteria& asked, Format format,
                    const Screen& screen, const WritePage& write_page = {});

}  // namespace overlap
