#pragma once

#include "harness/backend/workload.hpp"
#include "harness/measure/schedule.hpp"
#include "harness/model/collectives.hpp"

namespace overlap::inline measure {

/// What one arm of a case launches.
struct Work {
  int calls = 0;
  std::vector<Message> messages;
  Release release = Release::paced;
  bool loaded = false;
  int load_lanes = 0;
  PulseTrain train;      // pulses with a length are released as messages would be
  int spare_pulses = 0;  // those of the others that are expected to start after the work has ended
  Order order;
  double late_us = 0;  // of this rank
  Path path = Path::direct;
  /// A message's time over a call's, where that is known: the calls are then enqueued well ahead of
  /// the messages that will run beside them.
  double calls_per_message = 0;

  std::size_t parts() const { return path == Path::staged ? kStagedParts : 1; }
  /// The load's pulses take the messages' place.
  bool stands_in() const { return load_lanes > 0 && train.length_us > 0; }
  std::size_t releases() const {
    return stands_in() ? static_cast<std::size_t>(train.pulses) : messages.size();
  }
};

/// With its messages, or the pulses in their place, that many times over.
Work repeated(Work work, int repeats);

/// A launch on the comm lane is numbered by its message and then its part.
Schedule build_schedule(const Work& work, Stamps stamps);

/// The number of calls that message `index` (from 0) of `messages` waits for when paced.
int releasing_call(std::size_t index, std::size_t messages, int calls);

}  // namespace overlap::inline measure
