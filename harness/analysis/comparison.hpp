#pragma once

#include <map>

#include "harness/analysis/summary.hpp"
#include "harness/core/gate.hpp"
#include "harness/core/plan.hpp"

namespace overlap {

/// A row of summary.csv. Comparing needs no samples, which keeps large folders quick.
struct RecordedCase {
  Case item;  // with `calls` as it was run
  Status status = Status::ok;
  std::string reason;
  std::array<Estimate, kMetrics.size()> metrics;
  Stage stage = Stage::final;  // only a finalist has metrics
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
};

/// In rising order of concern. A case takes the greatest of its metrics'.
enum class Outcome { skipped, added, same, faster, inconclusive, slower, missing, failed };

template <>
inline Names<Outcome> names() {
  using enum Outcome;
  return {"outcome",
          {{"skipped", skipped},
           {"new", added},
           {"same", same},
           {"faster", faster},
           {"inconclusive", inconclusive},
           {"slower", slower},
           {"missing", missing},
           {"failed", failed}}};
}

struct MetricChange {
  std::size_t metric;
  double base;
  double now;
  Outcome outcome;
  std::string caveat = {};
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
Comparison compare_runs(const std::vector<RecordedRun>& baselines, const RecordedRun& now,
                        const Gate& gate);

bool fails(Outcome outcome, const Gate& gate);

/// What 95% intervals are stretched by, so that over this many comparisons the chance of any false
/// `slower` stays at 2.5%.
double widening(std::size_t comparisons);

/// `baselines` are several runs of the same case; their spread counts as well as their intervals.
MetricChange compare_metric(std::size_t metric, const std::vector<Estimate>& baselines,
                            const Estimate& now, double threshold, double widening);

}  // namespace overlap
