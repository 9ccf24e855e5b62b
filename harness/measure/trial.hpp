#pragma once

#include <random>

#include "harness/figures/figures.hpp"
#include "harness/figures/sample.hpp"
#include "harness/measure/calibration.hpp"
#include "harness/measure/other_load.hpp"
#include "harness/measure/sustain.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

/// One case being measured, into `result`. All ranks make the same calls.
class Trial {
 public:
  Trial(const RankContext& context, const Method& method, ArmRunner& runner, Measurement& result)
      : context_(context), method_(method), runner_(runner), result_(result) {}

  /// Chooses the counts, warms up and checks. It can leave the case skipped or failed.
  void prepare(PilotCalls& pilots);
  /// Runs the four arms in an order drawn from `order`.
  void run_round(std::mt19937& order);
  /// The overlapped or the serial run, as the rounds so far have timed it.
  BriefRun brief_run(Figure time);
  void set_sustained(const Sustained& sustained) { result_.sustained = sustained; }
  /// Observes which kernels ran, and checks again.
  void finish();
  /// It gets no more rounds.
  void drop() { result_.stage = Stage::dropped; }

  const Measurement& result() const { return result_; }

 private:
  void choose_calls(PilotCalls& pilots);
  void repeat_throughout(PilotCalls& pilots);
  void prepare_load(PilotCalls& pilots);
  void check_outputs(bool is_warm_up);
  Timeline measure_arm(const Work& work, Timing stamps, std::string_view arm);

  RankContext context_;
  const Method& method_;
  ArmRunner& runner_;
  Measurement& result_;
  Work serial_, overlap_;
  bool events_cost_ = context_.backend.traits().events_cost_time;
  std::vector<Timeline> overlap_runs_;
  std::optional<OtherLoad> other_load_;  // where the work runs on CPUs
};

}  // namespace overlap
