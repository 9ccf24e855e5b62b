#pragma once

#include <optional>
#include <vector>

#include "harness/backend/streams.hpp"
#include "harness/cases/knobs.hpp"
#include "harness/figures/timeline.hpp"

namespace overlap {

/// Where events note the time.
enum class Timing { at_ends, every_launch };

/// One call of the host's into a stream.
struct Instruction {
  enum class Kind { launch, record_time, record, wait, pause, align };
  Kind kind;
  Stream stream;
  std::size_t operand;   // the operation to launch, an event, or a pause's nanoseconds
  std::size_t part = 0;  // which kernel of a call, or which stage of a staged collective
};

/// Which of a timeline's lists a span is for.
enum class Track { call, message, burst, copy, none };

/// Launches up to a timed event. They could start once both `previous` and `released` were reached.
struct TimedSpan {
  Track track;
  Stream stream;
  std::size_t subject;
  std::size_t instruction;
  EventId previous, released, end;
  std::optional<std::size_t> stage;  // of a staged collective
  int stands_for = 1;                // above 1 on one stream at most
};

/// A program as the instructions that the host enqueues. Every event is enqueued before any wait
/// for it.
struct Schedule {
  Timing timing = Timing::at_ends;
  std::vector<Instruction> instructions;
  std::vector<TimedSpan> spans;
  std::size_t events = 1;  // the origin
  EventId compute_begin = kOrigin;
  std::optional<EventId> backward_end;
  EventId origin = kOrigin;  // from which times count
};

Schedule schedule_of(const Program& program, Timing timing, Path path = Path::direct);

/// Puts a collective that is not timed between the gate and the origin. It ends on every rank at
/// once, however far apart their gates opened.
Schedule with_ranks_aligned(Schedule schedule);

/// Turns a run's event times into intervals from its origin. `enqueued_us` holds, for each
/// instruction, when the host had enqueued it: 0 behind the gate. Both count from the gate's
/// opening. In an extrapolated step, a span that stands for 4 layers becomes 4 times as long.
Timeline read_timeline(const Schedule& schedule, std::vector<double> event_us,
                       std::vector<double> enqueued_us);

}  // namespace overlap
