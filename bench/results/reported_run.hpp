#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "bench/results/saved_run.hpp"
#include "harness/figures/summary.hpp"
#include "harness/output/report.hpp"

namespace overlap {

struct ReportedRun {
  std::string name;
  Manifest manifest;
  std::vector<Summary> summaries;
  std::shared_ptr<const ReportedRun> remedies = {};  // that `explain` measured

  bool lacks_remedies() const {
    return remedies && is_unfinished(remedies->manifest, count_finished(remedies->summaries));
  }
  /// What a reader must know before the figures.
  std::vector<std::string> notes() const;
};

/// A run of its own, inside the folder of `explain`.
inline constexpr const char* kRemediesFolder = "remedies";

/// These throw InputError.
ReportedRun read_run(const std::string& folder);
/// Null if the folder has none.
std::shared_ptr<const ReportedRun> read_remedies(const std::filesystem::path& folder);

/// Names the back end, as every report must.
std::string title(const RunFacts& facts);
/// With other words for the ranks.
std::string title(const RunFacts& facts, const std::string& ranks);
/// The same for programs.
Fields fields_of(const RunFacts& facts);

/// How every report on a result folder starts.
Report report_on(const RunFacts& facts, const std::vector<std::string>& notes);

// The folder of `-g 2,4,8`: an ordinary result folder inside it for each number of ranks.

/// Where the run of that many ranks goes.
std::filesystem::path part_for(const std::filesystem::path& folder, int ranks);

/// The numbers of ranks that the folder was made for, or none if it holds one run itself. Throws
/// InputError.
std::vector<int> rank_counts_in(const std::filesystem::path& folder);

/// The folder itself, or those of its parts that were started. Throws InputError if none was.
std::vector<std::string> runs_in(const std::string& folder);

/// Makes the folder, or checks that it is the one to resume. Throws InputError.
void open_for_parts(const std::filesystem::path& folder, const std::vector<int>& rank_counts,
                    const std::string& command, bool resume);

/// Whether a run was started there. Throws InputError for a link, which could lead anywhere.
bool holds_inner_run(const std::filesystem::path& part);

/// A folder as the user named it, with its run, or one for each number of ranks.
struct ShownFolder {
  std::string name;
  std::vector<ReportedRun> runs;

  bool has_parts() const { return runs.front().name != name; }
  const std::string& created() const { return runs.front().manifest.created; }
  std::string host() const { return describe_environment(runs.back().manifest).at("host"); }
};

/// Throws InputError.
inline ShownFolder read_folder(const std::string& name) {
  ShownFolder folder{name, {}};
  for (const std::string& path : runs_in(name)) folder.runs.push_back(read_run(path));
  return folder;
}

}  // namespace overlap
