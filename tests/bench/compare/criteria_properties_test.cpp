#include "bench/compare/comparison.hpp"
#include "tests/support/generators.hpp"

namespace overlap {
namespace {

/// Up to `most` percent either way.
double any_factor(int most) {
  return std::pow(1 + (most / 100.0), static_cast<double>(between(-100, 100)) / 100);
}

/// As a run reports it: from rounds that scatter, and of which a few were disturbed.
Estimate measured(double truth, int rounds, int scatter) {
  std::vector<double> values;
  for (int round = 0; round < rounds; ++round)
    values.push_back(truth * any_factor(scatter) * (between(0, 9) == 0 ? 20 : 1));
  return estimate(values);
}

RecordedCase measured_case(const Case& item, double time, int rounds) {
  RecordedCase recorded{.item = item};
  const int scatter = one_of(std::vector{0, 2, 20, 100});
  for (const Figure metric : kMetrics)
    recorded.metrics[metric] = measured(is_time(metric) ? time : 1.2, rounds, scatter);
  return recorded;
}

RecordedRun any_night(const std::vector<Case>& cases) {
  RecordedRun run{.name = "night", .facts = {.backend = BackendKind::host, .ranks = 2}};
  const auto rounds = static_cast<int>(between(1, 30));
  const double pace = any_factor(10);
  const std::int64_t reached = between(0, 2) == 0 ? between(0, std::ssize(cases)) : INT32_MAX;
  for (const Case& item : cases) {
    if (std::ssize(run.cases) == reached) {
      run.unreached.push_back(item);
    } else if (between(0, 9) == 0) {
      run.cases.push_back({item, one_of(std::vector{Status::skipped, Status::failed})});
    } else {
      run.cases.push_back(measured_case(item, pace * static_cast<double>(item.size), rounds));
    }
  }
  return run;
}

RecordedRun slowed(RecordedRun run, double factor) {
  for (RecordedCase& each : run.cases) {
    for (const Figure metric : kMetrics) {
      if (is_time(metric)) each.metrics[metric] = scaled(each.metrics[metric], factor);
    }
  }
  return run;
}

int exit_code(const std::vector<RecordedRun>& baselines, const RecordedRun& now) {
  try {
    return exit_code_of(compare_runs(baselines, now, {}), {});
  } catch (const InputError&) {
    return kExitBadInput;
  }
}

RC_GTEST_PROP(Criteria, NeverPassesARunThatIsTenTimesSlower, ()) {
  std::vector<Case> cases;
  for (auto size = between(1, 4); size > 0; --size)
    cases.push_back({.compute = parse_compute("gemm:8x8x8:fp32"),
                     .size = kKiB << size,
                     .total = kMiB,
                     .calls = 4});
  std::vector<RecordedRun> baselines;
  for (auto left = between(1, 8); left > 0; --left) baselines.push_back(any_night(cases));
  const RecordedRun now = slowed(one_of(baselines), 10);

  // Beside them, the new run itself or a night as slow.
  if (between(0, 2) == 0) baselines.push_back(between(0, 1) == 0 ? now : slowed(now, 1.01));
  const int code = exit_code(baselines, now);
  RC_TAG(code);
  RC_ASSERT(code != kExitDone);
}

}  // namespace
}  // namespace overlap
