#pragma once

#include <string>
#include <vector>

#include <memory>
#include "bench/results/saved_run.hpp"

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

}  // namespace overlap
