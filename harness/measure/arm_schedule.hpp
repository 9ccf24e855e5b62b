#pragma once

#include "harness/backend/workload.hpp"
#include "harness/cases/collectives.hpp"
#include "harness/measure/schedule.hpp"

namespace overlap {

/// What one arm of a case launches.
struct Work {
  int calls = 0;
  std::vector<Message> messages;
  Release release = Release::paced;
  bool loaded = false;
  int load_streams = 0;
  BurstTrain train;      // bursts with a length are released as messages would be
  int spare_pulses = 0;  // those of the others that are expected to start after the work has ended
  Order order;
  double late_us = 0;  // of this rank
  Path path = Path::direct;
  /// A message's time over a call's, where that is known: the calls are then enqueued well ahead of
  /// the messages that will run beside them.
  double calls_per_message = 0;

  std::size_t parts() const { return path == Path::staged ? kStagedParts : 1; }
  /// The load's bursts take the messages' place.
  bool replaces_collective() const { return load_streams > 0 && train.length_us > 0; }
  std::size_t releases() const {
    return replaces_collective() ? static_cast<std::size_t>(train.bursts) : messages.size();
  }
};

/// With its messages, or the bursts in their place, that many times over.
Work repeated(Work work, int repeats);

/// A launch on the comm stream is numbered by its message and then its part.
Schedule build_schedule(const Work& work, Timing stamps);

/// The number of calls that message `index` (from 0) of `messages` waits for when paced.
int releasing_call(std::size_t index, std::size_t messages, int calls);

}  // namespace overlap
