#pragma once

#include "bench/tune/layer_work.hpp"
#include "bench/tune/step_buffers.hpp"
#include "harness/plan/plan.hpp"

namespace overlap {

enum class StepArm { compute, comm, step };

/// Runs training steps of one model. All ranks make the same calls.
class Replay {
 public:
  /// `plan` has the model and every candidate. Throws Unsupported on all ranks, or on none.
  Replay(const RankContext& context, const Plan& plan, const Case& first);

  /// From the layers' and the link's times alone, so without contention. The same on all ranks.
  double predict_us(const Case& item) const;

  /// Forms the buckets and warms them up. A policy that reacts to time is driven by the slowest
  /// rank's pace over `rehearsals` steps, so that every rank gets one order. Throws likewise.
  Script write_script(const Case& item, int rehearsals, std::vector<std::string>& notes);

  /// An untimed step.
  void warm_up(const Script& script) const;
  Timeline measure(const Script& script, StepArm arm, Timing stamps) const;
  /// Runs a step, and describes a wrong output on any rank, or is empty.
  std::string find_error(const Script& script);

  const LayerWork& layers() const { return layers_; }

 private:
  TrainingStep step_at(const Case& item, const Pace& pace) const;
  Script prepare(const Case& item, TrainingStep step, std::vector<std::string>& notes);
  double all_reduces_us(const Case& item, Bytes elements, std::size_t count);
  Schedule schedule_of(const TrainingStep& step, Timing stamps) const;
  RunSetup setup_of(const Script& script, const TrainingStep& step) const;
  Pace pace_alone() const;
  Pace pace_of(const Script& script, int rehearsals) const;

  RankContext context_;
  const Model& model_;
  PolicyKind framework_;
  LayerWork layers_;
  StepBuffers buffers_;
  double latency_us_ = kNone, us_per_byte_ = kNone;  // of an all-reduce alone
};

}  // namespace overlap
