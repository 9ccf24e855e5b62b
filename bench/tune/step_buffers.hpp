#pragma once

#include <map>

#include "bench/policies/step.hpp"
#include "harness/backend/collective.hpp"
#include "harness/measure/schedule_runner.hpp"

namespace overlap {

inline Stream stream_of(Queue queue) {
  constexpr std::array<Stream, kQueueCount> kStreams = {Stream::compute, Stream::comm, Stream::side,
                                                        Stream::second_side};
  return kStreams[static_cast<std::size_t>(queue)];
}

/// One candidate, with its order of launches fixed.
struct Script {
  Case item;
  TrainingStep step;
  std::vector<Bytes> places = {};  // of each transfer, in elements
};

/// The memory that steps send, copy, cast and update. All candidates share it.
class StepBuffers {
 public:
  explicit StepBuffers(const RankContext& context) : context_(context) {}

  /// Aligns each transfer as a framework's own buffers are, and makes room. Throws Unsupported.
  std::vector<Bytes> place(const TrainingStep& step);

  /// Any task but a layer or a wait.
  void launch(const Script& script, const Task& task) const;
  std::optional<CollectiveCall> alignment(const Case& item) const {
    return pools_.begin()->second.held->alignment(item);
  }

  /// Before a step whose outputs will be checked.
  void restore_inputs();
  std::string find_error(const Script& script) const;

 private:
  template <typename Held>
  struct Growing {
    Bytes room = 0;
    std::unique_ptr<Held> held;
  };
  using PoolKey = std::pair<CollectiveKind, DataType>;
  struct Needs {
    std::map<PoolKey, Bytes> pools;
    Bytes scratch = 0, weights = 0;
  };

  static Needs needs_of(const TrainingStep& step, const std::vector<Bytes>& places);
  void make_room(const Needs& needs);
  CollectiveCall call_for(const Script& script, std::size_t transfer, DataType type,
                          bool in_place) const;
  ElementCall copy_for(const Script& script, const Task& task) const;
  ElementCall pass_for(const Script& script, const Task& task) const;

  RankContext context_;
  std::map<PoolKey, Growing<Collective>> pools_;
  Growing<Buffer> scratch_;  // where copies out go
  Growing<Buffer> weights_, update_input_;
};

}  // namespace overlap
