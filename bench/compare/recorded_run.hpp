#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "bench/compare/criteria.hpp"
#include "harness/results/manifest.hpp"

namespace overlap::inline compare {

/// A row of summary.csv. Comparing needs no samples, which keeps large folders quick.
struct RecordedCase {
  Case item;  // with `calls` as it was run
  Status status = Status::ok;
  std::string reason;
  MetricEstimates metrics;
  Stage stage = Stage::final;  // only a finalist has intervals
  int method_version = kMethodVersion;
  int repeats = 1;
};

struct RecordedRun {
  std::string name;
  RunFacts facts;
  std::map<std::string, std::string> environment;
  std::vector<RecordedCase> cases;
  ResultKind kind = ResultKind::sweep;
  Model model = {};
  std::vector<Case> unreached = {};  // asked for, but the run ended before them

  std::string why_unreached() const { return name + " is unfinished, and lacks it"; }
};

/// Only the manifest and summary.csv. Throws InputError.
RecordedRun read_recorded_run(const std::filesystem::path& folder);

}  // namespace overlap::inline compare
