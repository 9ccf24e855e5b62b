#pragma once

#include <random>

#include "harness/measure/calibration.hpp"
#include "harness/model/plan.hpp"
#include "harness/model/sample.hpp"

namespace overlap::inline measure {

/// One case being measured, into `result`. All ranks make the same calls.
class Trial {
 public:
  Trial(const Bench& bench, const Method& method, Executor& executor, Measurement& result)
      : bench_(bench), method_(method), executor_(executor), result_(result) {}

  /// Chooses the counts, warms up and checks. It can leave the case skipped or failed.
  void prepare(PilotCalls& pilots);
  /// Runs the four arms in an order drawn from `order`.
  void run_round(std::mt19937& order);
  void finish();

  const Measurement& result() const { return result_; }

 private:
  void choose_calls(PilotCalls& pilots);
  void repeat_throughout(PilotCalls& pilots);
  void prepare_load(PilotCalls& pilots);
  void check_outputs();

  Bench bench_;
  const Method& method_;
  Executor& executor_;
  Measurement& result_;
  Work serial_, overlap_;
  bool stamps_cost_ = bench_.backend.traits().stamps_cost_time;
  std::vector<Timeline> overlap_runs_;
};

}  // namespace overlap::inline measure
