#pragma once

#include "bench/compare/comparison.hpp"

namespace overlap {

/// A folder's run, or one for each number of ranks.
struct RecordedFolder {
  std::string name;
  std::vector<RecordedRun> runs;
  std::vector<int> unreached_counts;  // of ranks, that were asked for and never started
};

/// Throws InputError.
RecordedFolder read_recorded_folder(const std::string& name);

/// As compare_runs, for each number of ranks that both sides have. Where there are several, a
/// case's name ends with its own.
Comparison compare_each_count(const std::vector<RecordedFolder>& baselines,
                              const RecordedFolder& now, const Criteria& criteria);

}  // namespace overlap
