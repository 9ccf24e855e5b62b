#pragma once

#include <array>
#include <vector>

#include "harness/backend/streams.hpp"

namespace overlap {

enum class Timing { at_ends, every_launch };

struct Instruction {
  enum class Kind { launch, record_time, record, wait, pause, align };
  Kind kind;
  Stream stream;
  std::size_t operand;  // what to launch, a event, or a pause's nanoseconds

  bool operator==(const Instruction&) const = default;
};

/// Launches up to a stamp. They could start once both `previous` and `released` were reached.
struct TimedWork {
  Stream stream;
  std::size_t step;
  EventId previous, released, end;
  std::optional<std::size_t> part;  // of a staged collective
  bool is_copy = false;
};

/// One run, as the steps that the host enqueues, in order. Every event is enqueued before any wait
/// for it, and the streams are interleaved so that a bounded launch queue keeps them all fed.
struct Schedule {
  Timing stamps = Timing::at_ends;
  std::vector<Instruction> steps;
  std::vector<TimedWork> spans;
  std::size_t events = 1;  // the origin
  EventId compute_begin = kOrigin;
  std::optional<EventId> backward_end;
  EventId origin = kOrigin;  // from which times count
};

/// Puts a collective that is not timed between the gate and the origin. It ends on every rank at
/// once, however far apart their gates opened.
Schedule with_ranks_aligned(Schedule schedule);

/// Adds steps to a schedule, leaving out waits and events that it already has.
class ScheduleWriter {
 public:
  explicit ScheduleWriter(Schedule& schedule) : schedule_(schedule) {}

  void wait(Stream stream, EventId event);
  void launch(Stream stream, std::size_t operand);
  /// Returns the stamp at its end.
  EventId pause(Stream stream, double microseconds);
  /// A event after all that the stream has so far.
  EventId event(Stream stream);
  /// The same with its time, for work that is no span.
  EventId record_time(Stream stream) { return add_event(Instruction::Kind::record_time, stream); }
  /// Timing the work since the stream's last stamp.
  EventId end_span(Stream stream, std::optional<std::size_t> part = std::nullopt);

 private:
  struct StreamState {
    std::size_t last_step = 0;
    EventId last_stamp = kOrigin;
    std::optional<EventId> at_end = {};
    std::optional<EventId> awaited = {};
  };

  StreamState& state(Stream stream) { return streams_[static_cast<std::size_t>(stream)]; }
  void add(Instruction::Kind kind, Stream stream, std::size_t operand);
  EventId add_event(Instruction::Kind kind, Stream stream);

  Schedule& schedule_;
  std::array<StreamState, kStreamCount> streams_;
};

}  // namespace overlap
