#pragma once

#include <array>
#include <vector>

#include "harness/backend/streams.hpp"

namespace overlap::inline measure {

enum class Stamps { at_ends, every_launch };

struct Step {
  enum class Kind { launch, stamp, signal, wait, pause, align };
  Kind kind;
  Lane lane;
  std::size_t operand;  // what to launch, a mark, or a pause's nanoseconds

  bool operator==(const Step&) const = default;
};

/// Launches up to a stamp. They could start once both `previous` and `released` were reached.
struct StampedWork {
  Lane lane;
  std::size_t step;
  Mark previous, released, end;
  std::optional<std::size_t> part;  // of a staged collective
  bool is_copy = false;
};

/// One run, as the steps that the host enqueues, in order. Every mark is enqueued before any wait
/// for it, and the lanes are interleaved so that a bounded launch queue keeps them all fed.
struct Schedule {
  Stamps stamps = Stamps::at_ends;
  std::vector<Step> steps;
  std::vector<StampedWork> spans;
  std::size_t marks = 1;  // the origin
  Mark compute_begin = kOrigin;
  std::optional<Mark> backward_end;
  Mark origin = kOrigin;  // from which times count
};

/// Puts a collective that is not timed between the gate and the origin. It ends on every rank at
/// once, however far apart their gates opened.
Schedule with_ranks_aligned(Schedule schedule);

/// Adds steps to a schedule, leaving out waits and marks that it already has.
class ScheduleWriter {
 public:
  explicit ScheduleWriter(Schedule& schedule) : schedule_(schedule) {}

  void wait(Lane lane, Mark mark);
  void launch(Lane lane, std::size_t operand);
  /// Returns the stamp at its end.
  Mark pause(Lane lane, double microseconds);
  /// A mark after all that the lane has so far.
  Mark mark(Lane lane);
  /// The same with its time, for work that is no span.
  Mark stamp(Lane lane) { return add_mark(Step::Kind::stamp, lane); }
  /// Stamps the work since the lane's last stamp.
  Mark end_span(Lane lane, std::optional<std::size_t> part = std::nullopt);

 private:
  struct LaneState {
    std::size_t last_step = 0;
    Mark last_stamp = kOrigin;
    std::optional<Mark> at_end = {};
    std::optional<Mark> awaited = {};
  };

  LaneState& state(Lane lane) { return lanes_[static_cast<std::size_t>(lane)]; }
  void add(Step::Kind kind, Lane lane, std::size_t operand);
  Mark add_mark(Step::Kind kind, Lane lane);

  Schedule& schedule_;
  std::array<LaneState, kLaneCount> lanes_;
};

}  // namespace overlap::inline measure
