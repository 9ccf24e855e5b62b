#pragma once

#include <map>

#include "bench/compare/compare_metric.hpp"
#include "harness/model/summary.hpp"
#include "harness/model/plan.hpp"

namespace overlap {

/// A row of summary.csv. Comparing needs no samples, which keeps large folders quick.
struct RecordedCase {
  Case item;  // with `calls` as it was run
  Status status = Status::ok;
  std::string reason;
  std::array<Estimate, kMetrics.size()> metrics;
  Stage stage = Stage::final;  // only a finalist has intervals
  int method_version = kMethodVersion;
  int repeats = 1;
};

struct RecordedRun {
  std::string name;
  RunFacts facts;
  std::map<std::string, std::string> environment;
  std::vector<RecordedCase> cases;
  Command kind = Command::run;
  Model model = {};
  std::vector<Case> unreached = {};  // asked for, but the run ended before them

  std::string why_unreached() const { return name + " is unfinished, and lacks it"; }
};

struct CaseChange {
  std::string name;
  Outcome outcome;
  std::string reason;
  std::vector<MetricChange> metrics;
};

struct Difference {
  std::string what, base, now;
};

struct Comparison {
  std::vector<Difference> environment;
  std::vector<CaseChange> cases;
  std::vector<Difference> best_sizes;  // the series whose best size moved
  std::vector<std::string> warnings;
};

/// Throws InputError for runs that cannot be compared.
Comparison compare_runs(std::vector<RecordedRun> baselines, const RecordedRun& now,
                        const Gate& gate);

/// Whether a case with this outcome keeps the gate from passing.
bool fails(Outcome outcome, const Gate& gate);

int exit_code_of(const Comparison& comparison, const Gate& gate);

}  // namespace overlap
