#pragma once

#include <vector>

#include "harness/backend/streams.hpp"
#include "harness/core/messages.hpp"

namespace overlap {

/// What one arm launches.
struct Work {
  int calls = 0;
  std::vector<Message> messages;
  Release release = Release::paced;
  bool loaded = false;
  int load_lanes = 0;
  int pulses = 0;        // on each load lane
  int spare_pulses = 0;  // those of them that are expected to start after the work has ended
  Bytes pulse_bytes = 0;
};

enum class Stamps { at_ends, every_launch };

struct Step {
  enum class Kind { launch, stamp, signal, wait };
  Kind kind;
  Lane lane;
  std::size_t operand;  // the launch's number on its lane, or a mark

  bool operator==(const Step&) const = default;
};

/// A stamped launch. It could start once both `previous` and `released` were reached.
struct Span {
  Lane lane;
  std::size_t step;
  Mark previous, released, end;
};

/// One run, as the steps that the host enqueues, in order. Every mark is enqueued before any wait
/// for it, and the lanes are interleaved so that a bounded launch queue keeps them all fed.
struct Schedule {
  Work work;
  Stamps stamps = Stamps::at_ends;
  std::vector<Step> steps;
  std::vector<Span> spans;
  std::size_t marks = 1;  // the origin
};

Schedule build_schedule(const Work& work, Stamps stamps);

/// The number of calls that message `index` (from 0) of `messages` waits for when paced.
int releasing_call(std::size_t index, std::size_t messages, int calls);

}  // namespace overlap
