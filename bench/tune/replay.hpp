#pragma once

#include "bench/tune/gradients.hpp"
#include "bench/tune/layer_work.hpp"

namespace overlap::inline tune {

/// One candidate, with its order of launches fixed.
struct Script {
  Case item;
  std::vector<Bucket> buckets;
  std::vector<Message> places;
};

enum class StepArm { compute, comm, step };

/// Runs training steps of one model. All ranks make the same calls.
class Replay {
 public:
  /// Throws Unsupported on all ranks, or on none.
  Replay(const RankContext& context, const Model& model, const std::vector<Case>& candidates);

  /// Forms the buckets and warms them up. A policy that reacts to time is driven by the slowest
  /// rank's pace over `rehearsals` steps, so that every rank gets one order. Throws likewise.
  Script write_script(const Case& item, int rehearsals, std::vector<std::string>& notes);

  Timeline measure(const Script& script, StepArm arm, Stamps stamps) const;
  /// Runs a step, and describes a wrong output on any rank, or is empty.
  std::string find_error(const Script& script);

  const LayerWork& layers() const { return layers_; }

 private:
  Schedule schedule_of(const Script& script, StepArm arm, Stamps stamps) const;
  RunSetup setup_of(const Script& script) const;
  Script script_at(const Case& item, const Pace& pace);
  Pace pace_of(const Script& script, int rehearsals) const;

  RankContext context_;
  const Model& model_;
  LayerWork layers_;
  std::unique_ptr<Gradients> gradients_;
  double us_per_byte_ = kNone;  // of one collective of all the gradients, alone
};

}  // namespace overlap::inline tune
