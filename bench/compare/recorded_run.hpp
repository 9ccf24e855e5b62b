#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "bench/compare/compare_metric.hpp"
#include "bench/results/manifest.hpp"

namespace overlap {

/// A row of summary.csv. Only a run of several starts needs its samples too.
struct RecordedCase {
  Case item;  // with `calls` as it was run
  Status status = Status::ok;
  std::string reason;
  MetricEstimates metrics;
  Stage stage = Stage::final;  // only a finalist has intervals
  int method_version = kMethodVersion;
  int repeats = 1;
  std::string saved_name = {};  // with `calls` as it was asked for
  std::vector<Figures> rounds =
      {};                      // of a run of several starts, without those that were disturbed
  bool was_disturbed = false;  // in too many starts to leave them out
  int starts = 0;              // with the disturbed ones

  /// Sets those three.
  void take_rounds(const std::vector<Figures>& all);
};

struct RecordedRun {
  std::string name;
  RunFacts facts;
  std::map<std::string, std::string> environment;
  std::vector<RecordedCase> cases;
  ResultKind kind = ResultKind::sweep;
  Model model = {};
  std::vector<Case> unreached = {};  // asked for, but the run ended before them
  std::map<std::string, int> pilot_calls = {};

  bool has_starts() const {
    return std::ranges::any_of(cases,
                               [](const RecordedCase& each) { return !each.rounds.empty(); });
  }
  std::string why_unreached() const { return name + " is unfinished, and lacks it"; }
};

/// Throws InputError.
RecordedRun read_recorded_run(const std::filesystem::path& folder);

}  // namespace overlap
